#pragma once

#include "cluster/view.h"
#include "levee/v1/activity.pb.h"

namespace levee::cluster {

// Asks the other members at once, and adds their figures to `sum`. Lists each of them in its
// `nodes`, with the reason if it didn't answer. Returns within a few seconds.
Task<> add_members_activity(const View& view, v1::GetActivityRequest request,
                            v1::GetActivityResponse& sum);

}  // namespace levee::cluster
