#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "archive/progress.h"
#include "client/client.h"
#include "messages/scan.h"

namespace levee::archive {

struct ImportSummary {
  std::uint64_t read() const { return added + already_there + deleted + refused; }

  std::uint64_t added = 0;
  std::uint64_t already_there = 0;
  std::uint64_t deleted = 0;  // Deleted or purged in the store, and left so.
  std::uint64_t refused = 0;
};

// Who hears how an import is going.
struct ImportObserver {
  OnProgress progressed;
  std::function<void(const std::string& place, const Error& cause)> refused;
};

// Imports one file, and adds to the summary as it goes. A bad line is refused, and doesn't stop the
// rest. After a failure, importing the file again finishes the job.
//
// The messages are first sorted by channel and time. That brings each millisecond's together, so
// they can be matched with what the store has, in bounded memory, whatever the file's order.
Result<> import_file(const std::string& path, client::Client& client,
                     const ImportObserver& observer, ImportSummary& summary);

// The same for rows of a table. They have IDs, so they need no sorting.
Result<> import_rows(std::span<const messages::ForeignTable::Row> rows, client::Client& client,
                     const ImportObserver& observer, ImportSummary& summary);

}  // namespace levee::archive
