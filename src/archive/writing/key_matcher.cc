#include "archive/writing/key_matcher.h"

#include <deque>

#include "archive/json/json_object.h"
#include "base/text.h"

namespace levee::archive {
namespace {

// A forward cursor over the messages that one channel already has. It skips the times that aren't
// asked for.
class StoredMessageCursor {
 public:
  StoredMessageCursor(client::Client& client, const std::string& channel) : client_(client) {
    request_.set_channel_id(channel);
    request_.set_limit(kMessagesAhead);
  }

  const std::string& channel() const { return request_.channel_id(); }

  // Each call must be for a later millisecond than the one before.
  Result<std::vector<v1::Message>> at(Time time) {
    const std::int64_t first = number(messages::first_id_at(time));
    const std::int64_t last = number(messages::last_id_at(time));
    while (read_through_ < last) {
      LEVEE_TRY(read_after(std::max(read_through_, first - 1)));
    }

    std::vector<v1::Message> found;
    for (; !ahead_.empty() && ahead_.front().id() <= last; ahead_.pop_front()) {
      if (ahead_.front().id() >= first) {
        found.push_back(std::move(ahead_.front()));
      }
    }
    return found;
  }

 private:
  static constexpr int kMessagesAhead = 256;

  Result<> read_after(std::int64_t id) {
    request_.set_cursor(std::to_string(id));
    auto page = LEVEE_TRY(client_.call<v1::ExportMessagesResponse>(request_));

    std::ranges::move(*page.mutable_messages(), std::back_inserter(ahead_));
    read_through_ = parse_number<std::int64_t>(page.cursor()).value_or(number(messages::kAfterAll));
    return {};
  }

  client::Client& client_;
  v1::ExportMessagesRequest request_;
  std::int64_t read_through_ = number(messages::kBeforeAll);
  std::deque<v1::Message> ahead_;
};

class KeyMatcher {
 public:
  KeyMatcher(const Staging& staging, const ImportRun& run, const VisitStaged& visit)
      : staging_(staging), run_(run), visit_(visit) {}

  Result<> add(StagedRecord&& staged) {
    if (staged.import.has_id || staged.key.empty()) {
      return visit_(std::move(staged));
    }
    LEVEE_TRY(move_to(staged));

    messages::Message& message = staged.import.message;
    const messages::Fingerprint fingerprint = staged.import.match_fingerprint();

    // Given its ID, the store tells whether it was edited here or at its source.
    if (const auto stored = stored_.find(staged.key);
        stored != stored_.end() && stored->second.content() != message.content) {
      message.id = messages::MessageId{stored->second.id()};
      message.version = message.id;
      staged.import.has_id = true;
      return visit_(std::move(staged));
    }

    const auto [earlier, is_first] =
        seen_.try_emplace(staged.key, SeenKey{fingerprint, staged.series});
    if (earlier->second.fingerprint != fingerprint) {
      run_.refuse(staging_.describe(staged.location),
                  invalid("ID {} belongs to a different message or version, which was kept",
                          quote(staged.key))
                      .error());
      return {};
    }
    if (!is_first && std::exchange(earlier->second.series, staged.series) == staged.series) {
      ++run_.summary.already_there;
      return {};
    }
    return visit_(std::move(staged));
  }

 private:
  struct SeenKey {
    messages::Fingerprint fingerprint;
    std::uint64_t series;  // The last series that had this key.
  };

  Result<> move_to(const StagedRecord& staged) {
    if (!channel_ || channel_->channel() != staged.channel) {
      channel_.emplace(run_.client, staged.channel);
    } else if (time_ == time_of(staged.id())) {
      return {};
    }

    time_ = time_of(staged.id());
    seen_.clear();
    stored_.clear();

    for (v1::Message& message : LEVEE_TRY(channel_->at(time_))) {
      const JsonObject metadata = JsonObject::parse(message.metadata()).value_or(JsonObject());
      std::string key(metadata.text(staging_.key_name_of(staged.location.file)));
      stored_.try_emplace(std::move(key), std::move(message));
    }
    return {};
  }

  const Staging& staging_;
  const ImportRun& run_;
  const VisitStaged& visit_;

  std::optional<StoredMessageCursor> channel_;
  Time time_;

  // Of the current millisecond, by key.
  absl::flat_hash_map<std::string, v1::Message> stored_;
  absl::flat_hash_map<std::string, SeenKey> seen_;
};

}  // namespace

Result<> drain_with_keys_matched(Staging& staging, const ImportRun& run, const VisitStaged& visit) {
  KeyMatcher matcher(staging, run, visit);
  return staging.drain([&](StagedRecord&& staged) { return matcher.add(std::move(staged)); });
}

}  // namespace levee::archive
