#pragma once

#include "levee/v1/activity.pb.h"

namespace levee::wire {

void add_rates(v1::ChannelRates& sum, const v1::ChannelRates& more);

// Adds another node's figures to `sum`, and ranks the names again. Rates add up, and a percentile
// becomes the higher of the two. It leaves `nodes` and the accounts' `weight_share` alone.
void merge_activity(v1::GetActivityResponse& sum, const v1::GetActivityResponse& more);

}  // namespace levee::wire
