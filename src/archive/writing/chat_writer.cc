#include "archive/writing/chat_writer.h"

#include <set>

#include "archive/writing/reaction_matcher.h"
#include "wire/chat_requests.h"
#include "wire/schema.h"

namespace levee::archive {
namespace {

class ChatWriter {
 public:
  ChatWriter(const Staging& staging, const ImportRun& run) : staging_(staging), run_(run) {}

  Result<> add(const RecordLocation& location, ChatItem item) {
    const ItemOrigin origin{.location = location, .is_native = item.is_native};
    v1::ChatRecord& record = item.record;
    if (!record.has_reaction()) {
      return append(origin, std::move(record));
    }

    Reactions& reactions = *record.mutable_reaction();
    if (item.may_be_counted) {
      reactions = LEVEE_TRY(without_counted(run_.client, record.channel_id(), reactions));
    }
    if (total_of(reactions) == 0) {
      ++run_.summary.chat_records;
      return {};
    }
    return append_in_parts(origin, std::move(record));
  }

  Result<> flush() {
    if (origins_.empty()) {
      return {};
    }

    const auto response = LEVEE_TRY(run_.client.call<v1::ImportChatResponse>(request_));
    for (int index = 0; index < response.records_size(); ++index) {
      if (response.records(index).has_error()) {
        LEVEE_TRY(count_error(origins_.at(index), wire::to_error(response.records(index).error())));
      } else {
        ++run_.summary.chat_records;
      }
    }

    request_.clear_records();
    origins_.clear();
    users_ = 0;
    bytes_ = 0;
    return {};
  }

 private:
  static constexpr std::size_t kTargetBytes = 512 << 10;

  struct ItemOrigin {
    RecordLocation location;
    bool is_native = false;
  };

  Result<> append_in_parts(const ItemOrigin& origin, v1::ChatRecord record) {
    google::protobuf::RepeatedPtrField<std::string> users;
    users.Swap(record.mutable_reaction()->mutable_users());

    int first = 0;
    do {
      const int end = std::min(first + wire::kMaxUsersInChatRecord, users.size());
      v1::ChatRecord part = record;
      part.mutable_reaction()->mutable_users()->Add(users.begin() + first, users.begin() + end);
      LEVEE_TRY(append(origin, std::move(part)));

      record.mutable_reaction()->clear_unnamed();
      first = end;
    } while (first < users.size());
    return {};
  }

  Result<> append(const ItemOrigin& origin, v1::ChatRecord record) {
    const int users = record.reaction().users_size();
    if (record.channel_id() != request_.channel_id() ||
        request_.records_size() == wire::kMaxChatRecords ||
        users_ + users > wire::kMaxUsersInChatImport || bytes_ >= kTargetBytes) {
      LEVEE_TRY(flush());
      request_.set_channel_id(record.channel_id());
    }

    record.clear_channel_id();
    users_ += users;
    bytes_ += record.ByteSizeLong();
    origins_.push_back(origin);
    *request_.add_records() = std::move(record);
    return {};
  }

  // Fails if it was the store that failed, and not the record.
  Result<> count_error(const ItemOrigin& origin, const Error& error) {
    const bool is_refusal =
        error.code == Code::kInvalidArgument || error.code == Code::kFailedPrecondition;
    if (!is_refusal && error.code != Code::kNotFound) {
      return Failure(error);
    }

    if (is_refusal && origin.is_native) {
      run_.refuse(staging_.describe(origin.location), error);
      return {};
    }

    ++run_.summary.chat_skipped;
    if (warned_files_.insert(origin.location.file).second) {
      run_.note(staging_.describe(origin.location),
                fmt::format("warning, here and perhaps further on: {}", error.message));
    }
    return {};
  }

  const Staging& staging_;
  const ImportRun& run_;
  std::set<std::uint64_t> warned_files_;

  v1::ImportChatRequest request_;
  std::vector<ItemOrigin> origins_;  // One for each record of the request.
  int users_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

Result<> write_chat(Staging& staging, const ImportRun& run) {
  ChatWriter writer(staging, run);
  std::uint64_t count = 0;

  LEVEE_TRY(staging.drain_chat([&](const RecordLocation& location, ChatItem&& item) -> Result<> {
    if (run.is_dry_run) {
      ++run.summary.chat_records;
      return {};
    }

    if (++count % kProgressEvery == 0) {
      run.observer.on_progress(
          {"adding chat records", staging.record_count(), 1.0 * count / staging.chat_count()});
    }
    return writer.add(location, std::move(item));
  }));
  return writer.flush();
}

}  // namespace levee::archive
