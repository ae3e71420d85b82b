#include "archive/writing/import_batcher.h"

#include "wire/json_reader.h"
#include "wire/message_requests.h"

namespace levee::archive {
namespace {

// A batch ends at the first new millisecond after it reaches the target size. A millisecond is
// split between batches only at the API's limits.
constexpr std::size_t kTargetBatchBytes = 512 << 10;
constexpr std::size_t kMaxBatchBytes = wire::kMaxRequestBytes / 2;

}  // namespace

ImportBatcher::ImportBatcher(client::Client& client, bool is_dry_run, OnResult on_result)
    : client_(client), on_result_(std::move(on_result)) {
  gathering_.request.set_dry_run(is_dry_run);
  sent_.request.set_dry_run(is_dry_run);
}

Result<> ImportBatcher::add(StagedRecord&& staged) {
  LEVEE_TRY(send_if_due(staged));

  DuplicateCounts& duplicates = duplicates_[staged.fingerprint];
  const std::uint32_t count_in_series = ++in_series_[{staged.fingerprint, staged.series}];
  const bool is_repeat = staged.record.message.has_id()
                             ? std::exchange(duplicates.last_id, staged.id) == staged.id
                             : count_in_series <= duplicates.gathered;
  if (is_repeat) {
    if (staged.record.message.has_id() && duplicates.last_index) {
      merge_items(gathering_.records.at(*duplicates.last_index).record.chat, staged.record.chat);
    }

    ImportEntry entry;
    entry.set_outcome(v1::ImportMessagesResponse::OUTCOME_ALREADY_THERE);
    return on_result_(staged, entry);
  }

  ++duplicates.gathered;
  duplicates.last_index = gathering_.records.size();
  if (is_millisecond_split_) {
    gathering_.request.add_earlier_twins(duplicates.sent);
  }
  gathering_.bytes += staged.record.message.ByteSizeLong();
  gathering_.request.add_messages()->Swap(&staged.record.message);
  gathering_.records.push_back(std::move(staged));
  return {};
}

Result<> ImportBatcher::send_if_due(const StagedRecord& staged) {
  const bool is_full =
      gathering_.bytes >= kMaxBatchBytes || gathering_.records.size() == wire::kMaxListItems;

  if (time_of(staged.id) != time_ || staged.record.message.channel_id() != channel_) {
    channel_ = staged.record.message.channel_id();
    time_ = time_of(staged.id);
    duplicates_.clear();
    in_series_.clear();
    is_millisecond_split_ = false;
    return is_full || gathering_.bytes >= kTargetBatchBytes ? send() : Result<>();
  }

  if (is_full) {
    LEVEE_TRY(send());
    is_millisecond_split_ = true;
    for (auto& [fingerprint, duplicates] : duplicates_) {
      duplicates.sent = duplicates.gathered;
      duplicates.last_index.reset();
    }
  }
  return {};
}

Result<> ImportBatcher::flush() {
  LEVEE_TRY(send());
  return deliver_results();
}

Result<> ImportBatcher::send() {
  LEVEE_TRY(deliver_results());
  std::swap(gathering_, sent_);
  response_ = std::async(std::launch::async, [this] { return send_batch(client_, sent_.request); });
  return {};
}

Result<> ImportBatcher::deliver_results() {
  if (!response_.valid()) {
    return {};
  }

  const v1::ImportMessagesResponse response = LEVEE_TRY(response_.get());
  for (int index = 0; index < response.messages_size(); ++index) {
    StagedRecord& staged = sent_.records.at(index);
    staged.record.message.Swap(sent_.request.mutable_messages(index));
    LEVEE_TRY(on_result_(staged, response.messages(index)));
  }

  sent_.request.clear_messages();
  sent_.request.clear_earlier_twins();
  sent_.records.clear();
  sent_.bytes = 0;
  return {};
}

Result<v1::ImportMessagesResponse> send_batch(client::Client& client,
                                              const v1::ImportMessagesRequest& batch) {
  auto response = LEVEE_TRY(client.call<v1::ImportMessagesResponse>(batch));

  for (const ImportEntry& entry : response.messages()) {
    if (entry.has_error()) {
      const Error error = wire::to_error(entry.error());
      if (error.code != Code::kInvalidArgument && error.code != Code::kFailedPrecondition) {
        return Failure(error);
      }
    }
  }
  return response;
}

}  // namespace levee::archive
