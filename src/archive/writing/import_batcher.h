#pragma once

#include <functional>
#include <future>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "archive/staging/staged_record.h"
#include "client/in_process_client.h"

namespace levee::archive {

// The ID in the result of a record that repeats an earlier one of the same import.
inline constexpr messages::MessageId kIdOfRepeat = messages::kBeforeAll;

// Sends records to the store in batches. They must be added in sorted order. One batch is in flight
// at a time, while the next is gathered.
class ImportBatcher {
 public:
  // Is called with the result for each record. Only in a dry run does the record still have its
  // message. A record that repeats an earlier one of this import counts as already there, under
  // kIdOfRepeat. If it has an ID of its own, its chat items are merged into the earlier one's.
  using OnResult =
      std::function<Result<>(const StagedRecord& staged, const messages::ImportResult& result)>;

  ImportBatcher(client::Client& client, bool is_dry_run, OnResult on_result)
      : client_(client), is_dry_run_(is_dry_run), on_result_(std::move(on_result)) {}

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
    std::vector<client::ChannelImports> parts;
    std::vector<StagedRecord> records;
    std::size_t bytes = 0;
  };

  Result<> add_first_of_millisecond(StagedRecord&& staged);
  void count_first_of_millisecond();
  Result<> split_millisecond();
  void gather(StagedRecord&& staged);
  bool is_full() const;
  Result<> send();
  Result<> deliver_results();

  client::Client& client_;
  const bool is_dry_run_;
  OnResult on_result_;

  PendingBatch gathering_;
  PendingBatch sent_;
  std::future<Result<std::vector<messages::ImportResult>>> results_;

  // Of the current millisecond. Most have only one record, so the counts begin with the second.
  std::string channel_;
  Time time_;
  absl::flat_hash_map<messages::Fingerprint, DuplicateCounts> duplicates_;
  absl::flat_hash_map<std::pair<messages::Fingerprint, std::uint64_t>, std::uint32_t> in_series_;
};

}  // namespace levee::archive
