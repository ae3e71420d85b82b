#include "erasure/parts/parts.h"
#include "levee/v1/erasure_notes.pb.h"

namespace levee::erasure {
namespace {

constexpr std::size_t kChannelsPerErasureStep = 16;

// What one read of a channel has found.
struct ChannelVisit {
  Turn turn;
  std::int64_t rows_to_purge = 0;
  std::optional<messages::MessageId> next_id;  // Absent at the channel's end.
};

// Sends have no index by author, so it reads every row that the subject reaches. A step reads a few
// channels one after another, and then takes their turns together. It ends at a long channel.
class MessagesPart final : public Part {
 public:
  explicit MessagesPart(const Context& context) : context_(context) {}

  std::string_view name() const override { return "messages"; }
  v1::Erasure::State state() const override { return v1::Erasure::STATE_RUNNING; }

  Task<Step> step(Progress progress) override {
    v1::ChannelWalk walk;
    if (!walk.ParseFromString(progress.cursor)) {
      walk.Clear();
    }
    const messages::Subject& subject = progress.erasure.subject;
    const Stores stores = LEVEE_CO_TRY(co_await context_.deployment.stores());
    const auto channels = LEVEE_CO_TRY(co_await next_channels(subject, stores, walk));
    const bool waits_for_turns =
        subject.user && !walk.has_next_id() && stores.all.front()->is_shared();

    std::vector<ChannelVisit> visits;
    for (const std::string& channel : channels) {
      // An empty turn waits for a write that drew its ID before the cutoff, and isn't stored yet.
      if (waits_for_turns) {
        messages::Erase nothing{.cutoff = progress.erasure.cutoff};
        LEVEE_CO_TRY(co_await context_.deployment.erase(channel, std::move(nothing)));
      }
      visits.push_back(LEVEE_CO_TRY(co_await visit(progress.erasure, channel, walk)));
      if (visits.back().next_id) {
        break;
      }
    }

    v1::ErasureStep step = blank_step(/*is_last=*/channels.empty());
    *step.mutable_counts() = LEVEE_CO_TRY(co_await erase(visits, walk));
    progress.cursor = walk.SerializeAsString();
    co_return step;
  }

 private:
  Task<Result<std::vector<std::string>>> next_channels(const messages::Subject& subject,
                                                       const Stores& stores,
                                                       v1::ChannelWalk& walk) const {
    using Names = std::vector<std::string>;

    if (walk.has_next_id()) {
      co_return Names{walk.channel()};
    }
    if (!subject.channel.empty()) {
      co_return walk.channel().empty() ? Names{subject.channel} : Names();
    }
    if (subject.account.contains('/')) {
      co_return Names();
    }
    if (!subject.account.empty()) {
      co_return co_await context_.messages.account_channels(subject.account, walk.channel(),
                                                            kChannelsPerErasureStep);
    }

    // Each store has an order of its own.
    if (walk.store_url() != stores.primary_url) {
      walk.Clear();
      walk.set_store_url(stores.primary_url);
    }
    co_return co_await stores.all.front()->channels(walk.channel(), kChannelsPerErasureStep);
  }

  Task<Result<ChannelVisit>> visit(const messages::Erasure& erasure, const std::string& channel,
                                   const v1::ChannelWalk& walk) {
    const bool is_user = erasure.subject.user.has_value();
    ChannelVisit found{.turn = {channel, {.cutoff = erasure.cutoff}}};

    const messages::RowQuery query{
        .newest = walk.has_next_id() ? messages::MessageId{walk.next_id()} : erasure.cutoff,
        .limit = messages::kMaxErasedPerTurn,
        .with_markers = is_user,
    };
    const auto slice = LEVEE_CO_TRY(co_await context_.messages.read_stored(channel, query));
    found.next_id = slice.stopped_at.transform(messages::predecessor);

    if (is_user) {
      found.turn.write.ids = covered_ids(erasure, channel, slice.rows);
    } else {
      found.rows_to_purge = std::ssize(slice.rows);
      found.turn.write.purges = !found.next_id;
    }
    co_return found;
  }

  std::vector<messages::MessageId> covered_ids(const messages::Erasure& erasure,
                                               std::string_view channel,
                                               const std::vector<messages::Row>& rows) {
    if (!matcher_) {
      matcher_.emplace(erasure);
    }

    std::vector<messages::MessageId> ids;
    for (const messages::Row& row : rows) {
      if (matcher_->covers(channel, row)) {
        ids.push_back(row.message.id);
      }
    }
    return ids;
  }

  // Takes the visits' turns, and moves `walk` past them.
  Task<Result<v1::ErasureCounts>> erase(const std::vector<ChannelVisit>& visits,
                                        v1::ChannelWalk& walk) const {
    const auto needs_turn = [](const ChannelVisit& visit) {
      return visit.turn.write.purges || !visit.turn.write.ids.empty();
    };

    std::vector<Turn> turns;
    for (const ChannelVisit& visit : visits) {
      if (needs_turn(visit)) {
        turns.push_back(visit.turn);
      }
    }
    const auto erased = LEVEE_CO_TRY(co_await take_turns(context_.deployment, std::move(turns)));

    v1::ErasureCounts counts;
    auto next_erased = erased.begin();
    for (const ChannelVisit& visit : visits) {
      std::int64_t removed = visit.rows_to_purge;
      if (needs_turn(visit)) {
        removed += next_erased->messages;
        ++next_erased;
      }
      pass(visit, removed, walk, counts);
    }
    co_return counts;
  }

  static void pass(const ChannelVisit& visit, std::int64_t removed, v1::ChannelWalk& walk,
                   v1::ErasureCounts& counts) {
    counts.set_messages(counts.messages() + removed);
    if (removed > 0 && !walk.is_channel_counted()) {
      counts.set_channels(counts.channels() + 1);
      walk.set_is_channel_counted(true);
    }

    walk.set_channel(visit.turn.channel);
    if (visit.next_id) {
      walk.set_next_id(number(*visit.next_id));
    } else {
      walk.clear_next_id();
      walk.clear_is_channel_counted();
    }
  }

  const Context context_;
  std::optional<messages::ErasureMatcher> matcher_;
};

}  // namespace

std::unique_ptr<Part> make_messages_part(const Context& context) {
  return std::make_unique<MessagesPart>(context);
}

}  // namespace levee::erasure
