#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "kv/kv.h"

// Checks stored records against their formats and against each other, in bounded memory. Nothing
// may write meanwhile. These call `report` for each thing that is wrong, and throw Abort if they
// can't go on reading a database.
namespace levee::queue {

using ReportProblem = std::function<void(std::string problem)>;

// Checks all that can be checked within one database, in one pass, or two if something is wrong.
// Returns how many records it has.
std::uint64_t audit_database(kv::Reader& reader, const ReportProblem& report);

// Checks that the directory and the tiers' databases agree on where each account is. A tier whose
// database isn't among these is skipped.
void audit_placement(std::span<kv::Reader* const> databases, const ReportProblem& report);

}  // namespace levee::queue
