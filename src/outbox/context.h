#pragma once

#include "base/clock.h"
#include "base/loop.h"
#include "base/metrics.h"
#include "messages/service.h"
#include "outbox/job_sink.h"

namespace levee::outbox {

// What the parts of a relay share. They all belong to the loop `home`.
struct Context {
  messages::Service& messages;
  JobSink& queue;
  messages::OwnsChannel owns;
  Loop& home;
  Clock& clock;
  Metrics& metrics;

  // For the jobs that wait in memory. It must be several times kMaxJobsBytes, or the largest
  // entries never fit.
  std::size_t max_bytes = 64 << 20;
};

// The tenant of the relay's work that is no one account's.
inline TenantId relay_tenant() {
  return Tenant::of_operation("outbox").id();
}

}  // namespace levee::outbox
