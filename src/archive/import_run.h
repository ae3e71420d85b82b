#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "archive/formats/reader.h"
#include "archive/progress.h"
#include "client/client.h"

namespace levee::archive {

// How many records pass between two reports of progress.
inline constexpr std::uint64_t kProgressEvery = 4096;

struct ImportSummary {
  std::uint64_t read() const { return added + already_there + deleted + refused; }

  std::uint64_t added = 0;
  std::uint64_t already_there = 0;
  std::uint64_t deleted = 0;  // Deleted or purged in the store, and left so.
  std::uint64_t refused = 0;
  std::uint64_t completed = 0;  // Of those already there: they were empty, and got their text.

  std::uint64_t skipped_files = 0;  // Found in a folder or an archive, and not of messages.
  std::uint64_t failed_files = 0;   // Not read to their end.
};

// Who hears how an import is going.
struct ImportObserver {
  OnProgress progressed;

  // Of a refusal, a failure or a warning. The place is a file, and perhaps a line.
  std::function<void(const std::string& place, const std::string& text)> noted;
};

// What every step of one import works with.
struct ImportRun {
  // Tells the observer, without the query of any link in the text: Slack's hold an access token.
  void note(const std::string& place, std::string_view text) const;

  // These count it too.
  void refuse(const std::string& place, const Error& cause) const;
  void fail_file(const std::string& place, const Error& cause) const;

  client::Client& client;
  const ReadOptions& options;
  bool is_dry_run = false;
  const ImportObserver& observer;
  ImportSummary& summary;
};

}  // namespace levee::archive
