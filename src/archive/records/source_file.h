#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>

#include "archive/records/checked_message.h"
#include "archive/records/import_record.h"
#include "archive/run/read_options.h"
#include "base/result.h"

// What the reader of every file format is given: a file, and a sink for its records.
namespace levee::archive {

// The program that wrote a file.
enum class Product { kUnknown, kSlack, kTelegram, kDiscordPackage, kDiscordExporter, kOther };

// What the import has learned of a file.
struct FileState {
  void use(ReadFlag flag) { used_flags |= 1U << std::to_underlying(flag); }
  bool has_used(ReadFlag flag) const { return (used_flags >> std::to_underlying(flag) & 1U) != 0; }

  Product product = Product::kUnknown;
  unsigned used_flags = 0;
  bool is_discarded = false;  // Nothing that was read from it is imported.
};

// Where a reader delivers what it finds, in the file's order.
class RecordSink {
 public:
  virtual ~RecordSink() = default;

  // Adds the record, or refuses it. A failure ends the reading of the file.
  virtual Result<> add(const RecordLocation& location, Result<ImportRecord> record) = 0;

  // The same for a message that its reader has checked, and that nothing else comes with.
  virtual Result<> add_checked(const RecordLocation& location, CheckedMessage&& message) = 0;

  // The same for an item that comes apart from any message, and so names its channel.
  virtual Result<> add_chat(const RecordLocation& location, ChatItem item) = 0;

  // The reference is valid for as long as the sink lives.
  virtual FileState& state_of(std::uint64_t file) = 0;
};

// A file that is being read, on disk or in an archive.
struct SourceFile {
  RecordLocation at(std::uint64_t line, std::uint64_t record = 0) const {
    return {number, line, record};
  }

  // In lower case, as ".csv".
  std::string extension() const { return absl::AsciiStrToLower(path.extension().string()); }

  // Excel saves a table as .txt, but few such files in a folder are tables.
  bool may_be_prose() const { return !is_named && extension() == ".txt"; }

  FileState& state() const { return sink.state_of(number); }

  std::uint64_t number = 0;
  std::filesystem::path path;  // Absolute, through any archive. Without .gz and the like.
  std::filesystem::path top;   // The archive that it is in, or else the path that the user named.
  std::string folder;          // Its folder's name. Empty at the top of an archive.
  bool is_named = false;       // The user named it: it wasn't found in a folder or an archive.
  const ReadOptions& options;
  RecordSink& sink;
};

}  // namespace levee::archive
