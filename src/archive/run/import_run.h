#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "archive/run/progress.h"
#include "archive/run/read_options.h"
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
  std::uint64_t completed = 0;  // Were already there without text, and have now got it.

  // Reactions, pins, members and channel metadata, counted as ImportChat's records.
  std::uint64_t chat_records = 0;  // Added, already there, or removed in the store and left so.
  std::uint64_t chat_skipped = 0;  // Without a message, or from another service and past a limit.

  std::uint64_t skipped_files = 0;  // Found in a folder or an archive, and without messages.
  std::uint64_t failed_files = 0;   // Not read to their end.
};

// The callbacks through which an import reports to its user.
struct ImportObserver {
  OnProgress on_progress;

  // Is called for a refusal, a failure or a warning. The location is a file, and perhaps a line.
  std::function<void(const std::string& location, const std::string& text)> on_note;
};

// The context that every step of one import shares.
struct ImportRun {
  // Passes a note to the observer. It removes the query string of any link in the text, because
  // Slack's links hold an access token.
  void note(const std::string& location, std::string_view text) const;

  // Like `note`, and they also count the failure in the summary.
  void refuse(const std::string& location, const Error& cause) const;
  void fail_file(const std::string& location, const Error& cause) const;

  client::Client& client;
  const ReadOptions& options;
  bool is_dry_run = false;
  const ImportObserver& observer;
  ImportSummary& summary;
};

}  // namespace levee::archive
