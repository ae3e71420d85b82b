#pragma once

#include <cstddef>
#include <vector>

#include "base/result.h"
#include "base/task.h"

namespace levee {

// Starts the tasks in order, at most `at_once` at a time. After a failure it starts no more, waits
// for those under way, and gives that failure.
Task<Result<>> side_by_side(std::vector<Task<Result<>>> tasks, std::size_t at_once);

}  // namespace levee
