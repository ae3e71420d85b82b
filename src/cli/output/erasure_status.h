#pragma once

#include <string>

#include "levee/v1/erasure.pb.h"

namespace levee::cli {

// "running", "scrubbing" or "done".
std::string state_of(const v1::Erasure& erasure);

// As in "3 messages in 2 channels, 1 reaction". Empty if the erasure has removed nothing.
std::string describe_removed(const v1::ErasureCounts& counts);

// Prints the state, the counts, and each place that the erasure can't reach.
void print_erasure(const v1::Erasure& erasure);

// Prints a table, with a row for each.
void print_erasures(const v1::ListErasuresResponse& list);

}  // namespace levee::cli
