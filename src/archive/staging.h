#pragma once

#include <deque>
#include <memory>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "archive/backlog.h"
#include "archive/chat_owners.h"
#include "archive/import_run.h"
#include "archive/sorter.h"
#include "archive/staged.h"

namespace levee::archive {

// Checks the records of all the files of an import, and gives them back sorted.
class Staging final : public RecordSink {
 public:
  using Visit = std::function<Result<>(Staged&& staged)>;

  explicit Staging(const ImportRun& run) : run_(run), owners_(run.client) {}

  // Gives the number for the file's places. `name` is how the user knows it.
  std::uint64_t begin_file(const std::string& name);

  // Fails for a record that needs a flag, as the others of its file will.
  Result<> take(const Place& place, Result<Record> record) override;

  FileState& state_of(std::uint64_t file) override { return files_.at(file).state; }

  // Tells the user of the refusals and warnings so far, but for those in discarded files.
  Result<> publish_reports();

  // Whether there is anything to import, and whether any of that was read with the help of a flag.
  bool has_records() const;
  bool has_used(ReadFlag flag) const;

  std::uint64_t file_count() const { return files_.size(); }
  std::uint64_t record_count() const { return record_count_; }
  const std::string& name_of(std::uint64_t file) const { return files_.at(file).name; }
  const std::string& key_name_of(std::uint64_t file) const { return files_.at(file).key_name; }
  std::string describe(const Place& place) const;

  // Whether a reply names its parent by a key, and whether a record with a key has no ID yet.
  bool has_parent_keys() const { return has_parent_keys_; }
  bool has_keys_without_id() const { return has_keys_without_id_; }

  // Visits every record in order, or until a visit fails. It can be done once.
  Result<> drain(const Visit& visit);

 private:
  // Which way the times of a series have stepped, within each channel.
  enum class Direction { kUnknown, kOnlyFalls, kHasRisen };

  struct File {
    std::string name;
    std::uint64_t series = 0;  // The number of the first of its parts to be read.
    std::int64_t part = 1;
    Direction direction = Direction::kUnknown;  // Of the series that this file began.
    std::string key_name;
    FileState state;
    bool has_records = false;
    bool has_warned = false;
  };

  Result<> move_to_account(std::uint64_t file, v1::ImportedMessage& message);
  Result<> report(const Place& place, bool is_refusal, std::string_view text);
  Result<> add_by_direction(const Staged& staged);
  Result<> release_undirected();

  const ImportRun& run_;
  std::deque<File> files_;
  absl::flat_hash_map<std::string, std::uint64_t> series_by_name_;

  Backlog reports_;
  ChatOwners owners_;

  // By a file and a channel in the account: whether the file gave it that very name.
  absl::flat_hash_map<std::pair<std::uint64_t, std::string>, bool> is_named_in_full_;

  std::unique_ptr<Sorter> sorter_ = std::make_unique<Sorter>();
  std::uint64_t record_count_ = 0;
  bool has_parent_keys_ = false;
  bool has_keys_without_id_ = false;

  absl::flat_hash_map<std::string, messages::MessageId> last_by_channel_;  // In the current file.
  Backlog undirected_;
};

}  // namespace levee::archive
