#pragma once

#include <span>
#include <vector>

#include "queue/job.h"
#include "queue/round/round_state.h"

namespace levee::queue {

// A Report whose lease token has been parsed.
struct ParsedReport {
  LeaseToken token;
  ReportAction action;
};

// A step of a round: completes, fails, extends or releases each lease, and returns one result for
// each report.
std::vector<Result<>> apply_reports(RoundState& round,
                                    std::span<const ParsedReport* const> reports);

}  // namespace levee::queue
