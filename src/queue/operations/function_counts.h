#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "queue/operations/inspection.h"

// Counts jobs by the name of their function, from a snapshot. It passes over damaged records.
namespace levee::queue {

// The functions that come first from some name on, up to a number that bounds its memory.
class FunctionCounts {
 public:
  struct Entry {
    Counts counts;
    Time ready_since = kNever;
    bool paused = false;
  };

  FunctionCounts() = default;
  FunctionCounts(std::string first, std::size_t capacity)
      : first_(std::move(first)), capacity_(capacity) {}

  // Adds to what the function has, unless its name is out of range.
  void add(const std::string& function, const Entry& entry);
  void add(const FunctionCounts& other);

  // The same functions from a later name on. None if it has dropped some of those.
  std::optional<FunctionCounts> part(const std::string& first, std::size_t capacity) const;

  FunctionCounts empty_copy() const { return {first_, capacity_}; }
  const std::string& first() const { return first_; }
  std::size_t capacity() const { return capacity_; }
  const std::map<std::string, Entry>& entries() const { return entries_; }

 private:
  std::string first_;
  std::size_t capacity_ = 0;
  std::map<std::string, Entry> entries_;
};

// Adds one account's jobs, and whether each function is paused for it, in any environment.
void count_account_functions(kv::Reader& reader, const std::string& account, Time now,
                             FunctionCounts& counts);

// Adds the jobs of the next few accounts that the database serves, from `first_account` on. Returns
// the account to continue from, or none at the end.
std::optional<std::string> count_some_functions(kv::Reader& reader,
                                                const std::string& first_account, Time now,
                                                Readahead readahead, FunctionCounts& counts);

// Adds the functions that have defaults, and whether those pause them.
void add_functions_with_defaults(kv::Reader& reader, FunctionCounts& counts);

}  // namespace levee::queue
