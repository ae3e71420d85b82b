#pragma once

#include <map>
#include <string>

#include "base/metrics.h"
#include "base/scope.h"
#include "base/signal.h"
#include "queue/service.h"

namespace levee::server {

// The gauges of each function's jobs, which are counted when they are scraped. Any loop may call
// it.
class FunctionGauges {
 public:
  // It counts in `scope`, which must stop before this is destroyed.
  FunctionGauges(queue::Service& service, Loop& home, Scope& scope, Clock& clock)
      : service_(service), home_(home), scope_(scope), clock_(clock) {}

  // If the count is slow, this adds the one before. If that has failed, it adds nothing.
  Task<> add_to(Metrics& scrape) { return run_on(home_, collect(scrape)); }

 private:
  struct Series {
    queue::FunctionSummary function;
    Time listed_at;
  };

  Task<> collect(Metrics& scrape);
  Task<> count();

  queue::Service& service_;
  Loop& home_;
  Scope& scope_;
  Clock& clock_;

  std::map<std::string, Series> series_;
  bool is_counting_ = false;
  Signal counted_;
};

}  // namespace levee::server
