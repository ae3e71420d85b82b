#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "queue/job.h"

namespace levee::queue {

// The indexes of a batch's jobs, in an order in which each follows the jobs of the batch that its
// `after` names. They keep their own order as far as that allows. Empty if that is their own order.
// A cycle is an error that names its IDs.
//
// Messages' jobs stay where they are, because each write's were ordered when it was accepted.
Result<std::vector<std::size_t>> dependency_order(std::span<const NewJob> jobs);

// Puts the jobs into that order, and returns it.
Result<std::vector<std::size_t>> sort_by_dependencies(std::vector<NewJob>& jobs);

}  // namespace levee::queue
