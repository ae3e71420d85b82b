#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "archive/backlog.h"
#include "archive/formats/fields.h"
#include "archive/formats/reader.h"

namespace levee::archive {

// The data packages that Discord gives its users. The folders at a package's top have translated
// names, so files are known by their own names and by how deep they lie:
//
//   Account/user.json                  the author of every message
//   Messages/c123/channel.json         the channel
//   Messages/c123/messages.json        or, in older packages, messages.csv
//
// An archive has these in any order, so the messages wait until all files have been read.
class DiscordPackages {
 public:
  static bool is_description(const std::filesystem::path& path);
  static bool is_message_file(const std::filesystem::path& path);
  static bool is_message(const Fields& fields);

  // `names` are those of a table's columns, in lower case.
  static bool is_table_header(std::span<const std::string> names);

  // Takes the top-level members of a file that `is_description`.
  void describe(const Source& source, const Fields& members);

  Result<> hold(const Source& source, const Place& place, const Fields& message);

  // Gives the messages to the sink. `failed` hears once of each file that needs a flag.
  Result<> finish(const ReadOptions& options, RecordSink& sink,
                  const std::function<void(std::uint64_t file, const Error&)>& failed);

 private:
  struct Channel {
    std::string id;
    std::string name;
    std::uint64_t file = 0;  // That described it.
  };

  struct Author {
    std::string id;
    std::uint64_t file = 0;
  };

  Result<Record> to_record(Fields message, const std::filesystem::path& folder,
                           const ReadOptions& options, FileState& file);

  std::map<std::filesystem::path, Author> authors_;    // By the package's top folder.
  std::map<std::filesystem::path, Channel> channels_;  // By the channel's folder.
  Backlog messages_;
};

}  // namespace levee::archive
