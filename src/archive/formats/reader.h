#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include "base/bytes.h"
#include "base/result.h"
#include "levee/v1/messages.pb.h"

// What the readers of all file formats share. A reader's error says by its code what to do:
//
//   kInvalidArgument      The record, or the rest of the file, is bad.
//   kFailedPrecondition   A flag must say what the file doesn't. None of the file is imported.
//   kNotFound             The file is not of the reader's format.
//   kResourceExhausted    The archive expands too far. None of it is imported.
//   kUnavailable          The sink has failed, and the import can't go on.
namespace levee::archive {

enum class DateOrder { kDayFirst, kMonthFirst, kYearFirst };

// How a table writes a cell that holds a separator or a line break.
enum class Quoting {
  kCsv,        // In quotes.
  kNone,       // It has no such cells, and quotes are text.
  kBackslash,  // As \t and \n, and quotes are text.
};

// What the user says where a file doesn't.
struct ReadOptions {
  static constexpr std::int64_t kDefaultMaxExpansion = 200;

  std::string account;
  std::string channel;
  std::string author;
  std::optional<absl::TimeZone> timezone;
  std::optional<DateOrder> date_order;
  std::map<std::string, std::string> columns;  // By the field that each holds.
  std::string encoding;
  std::optional<Quoting> quoting;
  std::int64_t max_expansion = kDefaultMaxExpansion;
};

// The options that only some files have a use for.
enum class ReadFlag { kChannel, kAuthor, kTimezone, kDateOrder, kMap, kEncoding, kQuoting };

// The program that wrote a file.
enum class Product { kUnknown, kSlack, kTelegram, kDiscordPackage, kDiscordExporter, kOther };

// What the import has learned of a file.
struct FileState {
  void use(ReadFlag flag) { used_flags |= 1U << std::to_underlying(flag); }
  bool has_used(ReadFlag flag) const { return (used_flags >> std::to_underlying(flag) & 1U) != 0; }

  Product product = Product::kUnknown;
  unsigned used_flags = 0;
  bool is_discarded = false;  // Nothing that was read from it counts.
};

struct Place {
  static Place decode(ByteReader& in) { return {in.varint(), in.varint(), in.varint()}; }
  ByteWriter& encode(ByteWriter& out) const { return out.varint(file).varint(line).varint(record); }

  std::uint64_t file = 0;
  std::uint64_t line = 0;
  std::uint64_t record = 0;  // From 1, in a format where one line can hold many.
};

struct Record {
  v1::ImportedMessage message;

  // Where a reply names its parent by something that no ID can be worked out from: what this record
  // is called within its channel, and what its parent is.
  std::string key;
  std::string parent_key;

  // The member of the metadata that holds `key`, by which a later import finds this record.
  std::string_view key_name;

  // Where the channel is one person's private chat, and named after the other: that first person.
  std::string owner;

  // What the user should know about how it was read. It is shown once for each file.
  std::string_view warning;
};

// Where a reader delivers what it finds, in the file's order.
class RecordSink {
 public:
  virtual ~RecordSink() = default;

  // Adds the record, or refuses it. A failure ends the reading of the file.
  virtual Result<> take(const Place& place, Result<Record> record) = 0;

  // It stays where it is for as long as the sink lives.
  virtual FileState& state_of(std::uint64_t file) = 0;
};

// A file that is being read, on disk or in an archive.
struct Source {
  Place at(std::uint64_t line, std::uint64_t record = 0) const { return {number, line, record}; }

  // In lower case, as ".csv".
  std::string extension() const { return absl::AsciiStrToLower(path.extension().string()); }

  // Excel saves a table as .txt, but few such files in a folder are tables.
  bool may_be_prose() const { return !is_named && extension() == ".txt"; }

  FileState& state() const { return sink.state_of(number); }

  std::uint64_t number = 0;
  std::filesystem::path path;  // Absolute, through any archive. Without .gz and the like.
  std::filesystem::path top;   // The archive that it is in, or else the path that the user named.
  std::string folder;          // The name of the one that it is in. Empty at the top of an archive.
  bool is_named = false;       // By the user, and not just found in a folder or an archive.
  const ReadOptions& options;
  RecordSink& sink;
};

template <class... Args>
Failure needs_flag(fmt::format_string<Args...> format, Args&&... args) {
  return fail(Code::kFailedPrecondition, format, std::forward<Args>(args)...);
}

template <class... Args>
Failure unrecognised(fmt::format_string<Args...> format, Args&&... args) {
  return fail(Code::kNotFound, format, std::forward<Args>(args)...);
}

inline Failure at_line(std::uint64_t line, const Error& error) {
  return fail(error.code, "line {}: {}", line, error.message);
}

}  // namespace levee::archive
