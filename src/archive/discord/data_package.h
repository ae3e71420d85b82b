#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "archive/json/json_object.h"
#include "archive/records/source_file.h"
#include "archive/sorting/spill_queue.h"

namespace levee::archive {

// The data packages that Discord gives its users. The folders at a package's top have translated
// names, so files are known by their own names and by how deep they lie:
//
//   Account/user.json                  the author of every message
//   Messages/c123/channel.json         the channel, and who is in a private one
//   Messages/c123/messages.json        or, in older packages, messages.csv
//
// An archive can hold these in any order, so the messages are deferred until all files have been
// read.
class DiscordPackages {
 public:
  static bool is_description(const std::filesystem::path& path);
  static bool is_message_file(const std::filesystem::path& path);
  static bool is_message(const JsonObject& fields);

  // `names` are those of a table's columns, in lower case.
  static bool is_table_header(std::span<const std::string> names);

  // Takes the top-level members of a file that `is_description`.
  void describe(const SourceFile& source, const JsonObject& members);

  Result<> defer(const SourceFile& source, const RecordLocation& location,
                 const JsonObject& message);

  // Gives the messages to the sink. `failed` is called once for each file that needs a flag.
  Result<> finish(const ReadOptions& options, RecordSink& sink,
                  const std::function<void(std::uint64_t file, const Error&)>& failed);

 private:
  struct PackageChannel {
    std::string id;
    std::string name;
    std::vector<std::string> recipients;  // Only a direct or a group chat has them.
    std::uint64_t file = 0;               // The file that described it.
  };

  struct PackageAuthor {
    std::string id;
    std::uint64_t file = 0;
  };

  Result<ImportRecord> to_record(JsonObject message, const std::filesystem::path& folder,
                                 const ReadOptions& options, FileState& file);

  std::map<std::filesystem::path, PackageAuthor> authors_;    // By the package's top folder.
  std::map<std::filesystem::path, PackageChannel> channels_;  // By the channel's folder.
  SpillQueue messages_;
};

}  // namespace levee::archive
