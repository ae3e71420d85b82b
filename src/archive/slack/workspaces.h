#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "archive/json/json_object.h"
#include "archive/records/source_file.h"
#include "archive/sorting/external_sorter.h"
#include "archive/sorting/spill_queue.h"
#include "messages/message.h"

namespace levee::archive::slack {

// The users of a workspace. Maps each ID to the user's names, as a JSON object.
using Users = std::map<std::string, std::string, std::less<>>;

// One channel of an export, with everything that can distinguish it from another of the same name.
struct SourceChannel {
  std::filesystem::path folder;
  std::string id;    // Slack's. Empty if no index lists the channel.
  std::string name;  // In an Enterprise Grid export, after its workspace's name and a slash.
  bool is_named_by_flag = false;
  bool has_listed_pins = false;  // Its index entry lists them, and so its messages needn't.

  std::vector<std::uint64_t> files;
  std::set<std::string> teams;                 // The teams that its messages came from.
  std::vector<messages::Fingerprint> samples;  // Of the first few messages of each day.
  const Users* users = nullptr;
};

// A fingerprint that is equal for a record and for the message that an import made of it.
messages::Fingerprint sample_of(std::int64_t id, std::string_view author, std::string_view text);

// The folder of the whole export that a day's file lies in, and no higher than `top`.
std::filesystem::path export_folder(const std::filesystem::path& day_file,
                                    const std::filesystem::path& top);

// Defers the messages of Slack's exports until their index files have been read too:
//
//   channels.json, users.json and the like
//   general/2024-03-01.json
//   teams/sales/channels.json              In Enterprise Grid, each workspace is an export
//   teams/sales/general/2024-03-01.json    within the organisation's.
class Workspaces {
 public:
  // Takes an entry of a file that `is_index_file`.
  Result<> describe(const SourceFile& source, const RecordLocation& location,
                    const JsonObject& entry);

  Result<> defer(const SourceFile& source, const RecordLocation& location, std::string_view json);

  // Where the user named a channel's folder or one of its files, the index files lie outside what
  // was named. These are the folders to look in.
  const std::set<std::filesystem::path>& outer_folders() const { return outer_folders_; }

  // The channels that were read. Call it once, after all files.
  std::span<const SourceChannel> identify_channels(RecordSink& sink);

  // Gives the messages and the chat items to the sink. `names` has a name for each result of
  // `identify_channels`, in the same order. Returns the number of entries in the edit log.
  Result<std::uint64_t> finish(std::span<const std::string> names, RecordSink& sink);

 private:
  static constexpr std::size_t kMemoryBytes = 32 << 20;

  struct IndexedChannel {
    std::string id;
    std::string name;
  };

  struct IndexFile {
    std::filesystem::path folder;
    std::vector<IndexedChannel> channels;
    Users users;
  };

  struct Workspace {
    std::map<std::string, IndexedChannel> channels;  // By each name that its folder may have.
    Users users;
  };

  Result<> begin_file(const SourceFile& source);
  void merge_indexes(RecordSink& sink);
  Result<> deliver_channel_items(std::span<const std::string> names, RecordSink& sink);
  Result<ImportRecord> complete_record(JsonObject message, std::size_t channel,
                                       const std::string& name) const;

  std::map<std::uint64_t, IndexFile> indexes_;             // By file.
  std::map<std::filesystem::path, Workspace> workspaces_;  // By folder.
  std::set<std::filesystem::path> outer_folders_;

  // The indexes' entries for channels, which can list many members.
  SpillQueue channel_entries_;

  std::vector<SourceChannel> channels_;
  std::map<std::filesystem::path, std::size_t> channel_by_folder_;
  std::optional<std::uint64_t> current_file_;
  std::size_t current_channel_ = 0;

  // Sorted by channel and message, with each message before the log entries about it.
  std::unique_ptr<ExternalSorter> deferred_ = std::make_unique<ExternalSorter>(kMemoryBytes);
  std::uint64_t log_entries_ = 0;
};

}  // namespace levee::archive::slack
