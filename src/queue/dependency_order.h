#pragma once

#include <cstddef>
#include <vector>

#include "queue/job.h"

namespace levee::queue {

// Puts a batch's jobs into an order in which each follows the jobs of the batch that its `after`
// names. They keep their own order as far as that allows. Returns their former indexes in the new
// order, or an empty list if none moved. A cycle is an error that names its IDs.
//
// Messages' jobs stay where they are, because each write's were ordered when it was accepted.
Result<std::vector<std::size_t>> sort_by_dependencies(std::vector<NewJob>& jobs);

}  // namespace levee::queue
