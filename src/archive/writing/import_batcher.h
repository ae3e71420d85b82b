#pragma once

#include <functional>
#include <future>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "archive/staging/staged_record.h"
#include "client/client.h"
#include "messages/message.h"

namespace levee::archive {

// What the store did with one record.
using ImportEntry = v1::ImportMessagesResponse::Entry;

// Sends records to the store in batches. They must be added in sorted order. One batch is in flight
// at a time, while the next is gathered.
class ImportBatcher {
 public:
  // Is called with the result for each record. A record that repeats an earlier one of this import
  // counts as already there, and its entry has no ID. If it has an ID of its own, its chat items
  // are merged into the earlier one's.
  using OnResult = std::function<Result<>(const StagedRecord& staged, const ImportEntry& entry)>;

  ImportBatcher(client::Client& client, bool is_dry_run, OnResult on_result);

  Result<> add(StagedRecord&& staged);

  // Returns when every record's result has been delivered.
  Result<> flush();

 private:
  // Counts the records of one millisecond that have the same fingerprint.
  struct DuplicateCounts {
    std::uint32_t gathered = 0;
    std::uint32_t sent = 0;  // In earlier batches.
    std::optional<messages::MessageId> last_id;
    std::optional<std::size_t> last_index;  // Of that record, until its batch is sent.
  };

  struct PendingBatch {
    v1::ImportMessagesRequest request;
    std::vector<StagedRecord> records;  // Without their messages, which are in the request.
    std::size_t bytes = 0;
  };

  Result<> send_if_due(const StagedRecord& staged);
  Result<> send();
  Result<> deliver_results();

  client::Client& client_;
  OnResult on_result_;

  PendingBatch gathering_;
  PendingBatch sent_;
  std::future<Result<v1::ImportMessagesResponse>> response_;

  std::string channel_;
  Time time_;
  absl::flat_hash_map<messages::Fingerprint, DuplicateCounts> duplicates_;
  absl::flat_hash_map<std::pair<messages::Fingerprint, std::uint64_t>, std::uint32_t> in_series_;
  bool is_millisecond_split_ = false;
};

// Sends one batch. It fails if the store fails, but not if the store only refuses a message.
Result<v1::ImportMessagesResponse> send_batch(client::Client& client,
                                              const v1::ImportMessagesRequest& batch);

}  // namespace levee::archive
