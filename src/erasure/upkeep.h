#pragma once

#include <stop_token>

#include "base/clock.h"
#include "erasure/deployment.h"
#include "messages/service.h"

namespace levee::erasure {

struct UpkeepContext {
  messages::Service& messages;
  Deployment& deployment;
  Clock& clock;

  // How soon removed text must have left the files. The work here is done several times as often.
  Duration scrub_within;
};

// Until a stop, purges what has expired in the channels that this node owns: soon after a start, a
// change of rule or a failure, and at least hourly. On the owner of kPolicyChannel it also sweeps
// the stores, a few minutes after a start and then at least daily, and removes the cleared rules
// that have no history left to hide.
Task<> keep_removing_dead_records(UpkeepContext context, std::stop_token stop);

}  // namespace levee::erasure
