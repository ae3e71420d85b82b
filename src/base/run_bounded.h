#pragma once

#include <cstddef>
#include <vector>

#include "base/result.h"
#include "base/task.h"

namespace levee {

// Starts the tasks in order, and runs at most `max_concurrent` at a time. After a failure it starts
// no more, waits for those that are running, and gives that failure.
Task<Result<>> run_bounded(std::vector<Task<Result<>>> tasks, std::size_t max_concurrent);

}  // namespace levee
