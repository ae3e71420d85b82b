#include <map>

#include "erasure/parts/parts.h"
#include "erasure/record_scan.h"
#include "wire/erasure_types.h"

namespace levee::erasure {
namespace {

// Gathers records into as few turns as their limit allows.
class TurnList {
 public:
  explicit TurnList(messages::Version cutoff) : cutoff_(cutoff) {}

  // It has room for one more record.
  messages::Erase& write_to(std::string_view channel) {
    const auto [latest, is_new] = latest_.try_emplace(std::string(channel));
    if (is_new || is_full(turns_[latest->second].write)) {
      latest->second = turns_.size();
      turns_.push_back({latest->first, {.cutoff = cutoff_}});
    }
    return turns_[latest->second].write;
  }

  std::vector<Turn> take() { return std::move(turns_); }

 private:
  static bool is_full(const messages::Erase& write) {
    return write.side.size() + write.nonces.size() >= messages::kMaxErasedPerTurn;
  }

  const messages::Version cutoff_;
  std::vector<Turn> turns_;
  std::map<std::string, std::size_t> latest_;
};

// The other side records need no turn, and are left to the sweep.
bool is_removed_in_a_turn(messages::Space space) {
  using enum messages::Space;
  return space == kReactions || space == kMembers || space == kChannel;
}

class RecordsPart final : public Part {
 public:
  explicit RecordsPart(const Context& context) : context_(context) {}

  std::string_view name() const override { return "records"; }
  v1::Erasure::State state() const override { return v1::Erasure::STATE_RUNNING; }

  Task<Step> step(Progress progress) override {
    const Stores stores = LEVEE_CO_TRY(co_await context_.deployment.stores());
    if (!scan_ || &scan_->store() != stores.all.front().get()) {
      scan_.emplace(stores.all.front());
      matcher_.emplace(progress.erasure);
    }

    const std::vector<messages::ChannelWrites> page = LEVEE_CO_TRY(co_await scan_->read());
    TurnList turns(progress.erasure.cutoff);
    for (const messages::ChannelWrites& records : page) {
      add_side_records(progress.erasure.subject, records, turns);
      add_nonces(records, turns);
    }
    const auto erased = LEVEE_CO_TRY(co_await take_turns(context_.deployment, turns.take()));

    v1::ErasureStep step = blank_step(/*is_last=*/scan_->advance());
    for (const messages::Erased& each : erased) {
      wire::add_counts(*step.mutable_counts(), wire::to_proto(each));
    }
    co_return step;
  }

 private:
  void add_side_records(const messages::Subject& subject, const messages::ChannelWrites& records,
                        TurnList& turns) {
    for (const messages::SideRecord& record : records.side) {
      if (!record.value) {
        continue;
      }

      const messages::Space space = record.key.list.space;
      const std::string_view channel = messages::channel_of(record.key);
      if (is_removed_in_a_turn(space) && matcher_->covers(record)) {
        turns.write_to(channel).side.push_back(record.key);
      } else if (space == messages::Space::kOutbox && !subject.user && matcher_->covers(record)) {
        // A channel that has only an outbox is in no list, so it hasn't been purged yet.
        turns.write_to(channel).purges = true;
      }
    }
  }

  // An older nonce has no send left to refuse.
  void add_nonces(const messages::ChannelWrites& records, TurnList& turns) {
    const Time oldest = context_.clock.now() - messages::kNonceRetention;
    for (const messages::NonceRecord& nonce : records.nonces) {
      if (time_of(nonce.id) >= oldest && matcher_->covers(records.channel, nonce)) {
        turns.write_to(records.channel).nonces.push_back(nonce);
      }
    }
  }

  const Context context_;
  std::optional<RecordScan> scan_;
  std::optional<messages::ErasureMatcher> matcher_;
};

}  // namespace

std::unique_ptr<Part> make_records_part(const Context& context) {
  return std::make_unique<RecordsPart>(context);
}

}  // namespace levee::erasure
