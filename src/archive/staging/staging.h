#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "archive/records/source_file.h"
#include "archive/run/import_run.h"
#include "archive/sorting/external_sorter.h"
#include "archive/sorting/spill_queue.h"
#include "archive/staging/staged_record.h"
#include "archive/telegram/chat_owners.h"

namespace levee::archive {

using VisitStaged = std::function<Result<>(StagedRecord&& staged)>;
using VisitChatItem = std::function<Result<>(const RecordLocation& location, ChatItem&& item)>;

// Validates the records of all the files of an import, and gives them back sorted.
class Staging final : public RecordSink {
 public:
  explicit Staging(const ImportRun& run) : run_(run), owners_(run.client) {}

  // Returns the file's number, for its records' locations. `name` is how the user knows the file.
  std::uint64_t begin_file(const std::string& name);

  // Fails if the record needs a flag, since the other records of its file will need it too.
  Result<> add(const RecordLocation& location, Result<ImportRecord> record) override;
  Result<> add_checked(const RecordLocation& location, CheckedMessage&& message) override;

  // It may also be called while the records are drained.
  Result<> add_chat(const RecordLocation& location, ChatItem item) override;

  FileState& state_of(std::uint64_t file) override { return files_.at(file).state; }

  // Reports the refusals and warnings so far, except those in discarded files.
  Result<> publish_reports();

  // Whether there is anything to import, and whether any of that was read with the help of a flag.
  bool has_records() const;
  bool has_used(ReadFlag flag) const;

  std::uint64_t file_count() const { return files_.size(); }
  std::uint64_t record_count() const { return record_count_; }
  std::uint64_t chat_count() const { return chat_count_; }
  const std::string& name_of(std::uint64_t file) const { return files_.at(file).name; }
  const std::string& key_name_of(std::uint64_t file) const { return files_.at(file).key_name; }
  std::string describe(const RecordLocation& location) const;

  // Whether a reply names its parent by a key, and whether a record with a key has no ID yet.
  bool has_parent_keys() const { return has_parent_keys_; }
  bool has_keys_without_id() const { return has_keys_without_id_; }

  // Visits every record in order, or until a visit fails. It can be done once.
  Result<> drain(const VisitStaged& visit);

  // The same for the chat items: by channel, with its pins in order, and else as they were added.
  Result<> drain_chat(const VisitChatItem& visit);

 private:
  static constexpr std::size_t kChatMemoryBytes = 16 << 20;

  // The direction in which the times of a series have moved so far, within each channel.
  enum class TimeOrder { kUnknown, kOnlyFalls, kHasRisen };

  struct StagedFile {
    std::string name;
    std::uint64_t series = 0;  // The number of the first of its parts to be read.
    std::int64_t part = 1;
    TimeOrder time_order = TimeOrder::kUnknown;  // Of the series that this file began.
    std::string key_name;
    FileState state;
    bool has_records = false;
    bool has_warned = false;
  };

  Result<> move_to_account(std::uint64_t file, std::string& channel);
  Result<> stage(const CheckedMessage& message, RecordContext context);
  Result<> report(const RecordLocation& location, bool is_refusal, std::string_view text);
  Result<> add_by_time_order(const CheckedMessage& message, std::uint64_t series,
                             std::string_view encoded);
  Result<> drain_unordered();

  const ImportRun& run_;
  std::deque<StagedFile> files_;
  absl::flat_hash_map<std::string, std::uint64_t> series_by_name_;

  SpillQueue reports_;
  ChatOwners owners_;

  // By file and channel: whether the file itself gave the name with the account's prefix.
  absl::flat_hash_map<std::pair<std::uint64_t, std::string>, bool> is_named_in_full_;

  std::unique_ptr<ExternalSorter> sorter_ = std::make_unique<ExternalSorter>();
  ByteWriter encoded_;  // Of the latest record. It is kept for its memory.
  std::uint64_t record_count_ = 0;
  bool has_parent_keys_ = false;
  bool has_keys_without_id_ = false;

  absl::flat_hash_map<std::string, messages::MessageId> last_by_channel_;  // In the current file.
  SpillQueue unordered_;

  ExternalSorter chat_{kChatMemoryBytes};
  std::int64_t chat_count_ = 0;
};

}  // namespace levee::archive
