#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/task.h"
#include "messages/scan.h"

namespace levee::messages {

struct ChannelWrites;

// What a database keeps of removed records, in files that Levee can't rewrite.
struct EngineRemainder {
  std::string location;  // The store's URL, without credentials.
  std::string detail;
  std::optional<std::string> command;  // What an operator runs to remove it.
};

// A store from which records can be removed outright. A marker keeps its key, and keys hold names.
class Sweepable {
 public:
  virtual ~Sweepable() = default;

  // Ranges for `scan` that together cover the purges, the nonces and the side records once. They
  // leave out the rows and the change records, and so most of the store.
  virtual Task<Result<std::vector<ScanRange>>> sweep_ranges() = 0;

  // Removes these side records, markers and nonces, as a scan gave them, keys included. A key that
  // has got a higher version or ID since then is left alone. For a `purge_before` it removes any
  // row that is still stored below it, writes nothing if there is none, and keeps the purge. Rows
  // and change records are ignored.
  //
  // It is safe to repeat, and needs no turn. A late write of what it has removed may or may not
  // bring that back.
  virtual Task<Result<>> drop(std::span<const ChannelWrites> records) = 0;

  // Nothing for an embedded store, whose files Levee scrubs itself.
  virtual Task<Result<std::optional<EngineRemainder>>> remainder() { co_return std::nullopt; }
};

}  // namespace levee::messages
