#include "server/function_gauges.h"

#include <array>
#include <utility>

namespace levee::server {
namespace {

constexpr std::size_t kMaxGaugedFunctions = 1000;

// A database that is slow or down must not keep the other metrics from a scrape.
constexpr Duration kLongestWaitForCount = std::chrono::seconds(3);

// A function whose jobs have gone shows zeros for this long, so that an autoscaler sees them.
constexpr Duration kZeroRetention = std::chrono::hours(1);

constexpr std::array kGaugedStates = {
    std::pair{&queue::Counts::scheduled, "scheduled"}, std::pair{&queue::Counts::ready, "ready"},
    std::pair{&queue::Counts::blocked, "blocked"},     std::pair{&queue::Counts::leased, "leased"},
    std::pair{&queue::Counts::dead, "dead"},
};

void add_function_gauges(Metrics& scrape, const queue::FunctionSummary& function) {
  for (const auto& [count, state] : kGaugedStates) {
    Gauge& jobs = scrape.gauge("levee_function_jobs", "Jobs, by function and state.",
                               {{"function", function.id}, {"state", state}});
    jobs.Set(static_cast<double>(function.counts.*count));
  }

  Gauge& age = scrape.gauge("levee_function_oldest_ready_seconds",
                            "For how long a job of the function has been ready.",
                            {{"function", function.id}});
  age.Set(std::chrono::duration<double>(function.oldest_ready).count());
}

}  // namespace

Task<> FunctionGauges::collect(Metrics& scrape) {
  if (!std::exchange(is_counting_, true)) {
    scope_.spawn(home_, count());
  }
  if (is_counting_) {
    co_await counted_.wait_for(clock_, kLongestWaitForCount, scope_.token());
  }

  for (const auto& [name, series] : series_) {
    add_function_gauges(scrape, series.function);
  }
}

Task<> FunctionGauges::count() {
  const auto page = co_await service_.functions({.page = {.limit = kMaxGaugedFunctions}});
  const std::map<std::string, Series> earlier = std::exchange(series_, {});

  if (page) {
    const Time now = clock_.now();
    for (const queue::FunctionSummary& function : page->items) {
      series_[function.id] = {function, now};
    }
    for (const auto& [name, series] : earlier) {
      if (series_.size() < kMaxGaugedFunctions && now - series.listed_at < kZeroRetention) {
        series_.try_emplace(name, Series{{.id = name}, series.listed_at});
      }
    }
  }

  is_counting_ = false;
  counted_.notify_all();
}

}  // namespace levee::server
