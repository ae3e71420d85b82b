#include "outbox/sender.h"

#include <algorithm>

#include "base/offload.h"

namespace levee::outbox {
namespace {

constexpr Duration kSlowCall = std::chrono::milliseconds(500);
constexpr Duration kFirstBackoff = std::chrono::milliseconds(100);
constexpr Duration kLongestBackoff = std::chrono::seconds(5);
constexpr Duration kLongestIdleWait = std::chrono::days(1);
constexpr std::size_t kMaxLoneCalls = 64;

std::vector<queue::NewJob> copy_jobs(const Batch& batch) {
  std::vector<queue::NewJob> jobs;
  jobs.reserve(batch.items.size());
  for (const Batch::Item& item : batch.items) {
    jobs.push_back(*item.job);
  }
  return jobs;
}

}  // namespace

Sender::Sender(const Context& context, Backlog& backlog, Scope& scope)
    : context_(context),
      backlog_(backlog),
      scope_(scope),
      failures_("enqueue", context.clock, context.metrics),
      lone_calls_(kMaxLoneCalls) {
  scope.spawn(context.home, keep_sending());
}

Task<> Sender::keep_sending() {
  co_await continue_as(relay_tenant());

  for (const std::stop_token stop = scope_.token(); !stop.stop_requested();) {
    if (backlog_.has_unclaimed()) {
      co_await send_shared_batch();
    } else {
      co_await backlog_.unclaimed_added().wait_for(context_.clock, kLongestIdleWait, stop);
    }
  }
}

// The answer to a slow call is ignored. Its jobs are sent again, which adds none twice.
Task<> Sender::send_shared_batch() {
  const auto call = std::make_shared<SharedCall>(backlog_.claim_shared_batch());
  const std::vector<std::string>& accounts = call->batch.accounts;

  scope_.spawn(context_.home, make_call(call));
  if (!call->results) {
    co_await call->done.wait_for(context_.clock, kSlowCall);
  }

  const std::set<std::string> troubled = call->results ? record(call->batch, *call->results)
                                                       : std::set(accounts.begin(), accounts.end());
  for (const std::string& account : accounts) {
    if (troubled.contains(account)) {
      scope_.spawn(context_.home, send_alone(account));
    } else {
      backlog_.release(account);
    }
  }
}

Task<> Sender::make_call(std::shared_ptr<SharedCall> call) {
  const std::vector<std::string>& accounts = call->batch.accounts;
  co_await continue_as(accounts.size() == 1 ? Tenant::of_account(accounts.front()).id()
                                            : relay_tenant());

  call->results = co_await enqueue(call->batch);
  call->done.notify_all();
}

Task<> Sender::send_alone(std::string account) {
  co_await continue_as(Tenant::of_account(account).id());
  const std::stop_token stop = scope_.token();

  for (Duration backoff = kFirstBackoff; !stop.stop_requested();) {
    Semaphore::Permit permit = co_await lone_calls_.acquire();
    if (stop.stop_requested()) {
      break;
    }

    const Time began = context_.clock.now();
    const Batch batch = backlog_.batch_of(account);
    const Results results = co_await enqueue(batch);
    permit.reset();

    if (!record(batch, results).empty()) {
      co_await context_.clock.sleep(backoff, stop);
      backoff = std::min(2 * backoff, kLongestBackoff);
    } else if (context_.clock.now() - began < kSlowCall) {
      break;
    }
  }
  backlog_.release(account);
}

Task<Sender::Results> Sender::enqueue(const Batch& batch) {
  if (batch.items.empty()) {
    co_return Results();
  }

  std::vector<queue::NewJob> jobs = co_await offload(batch.bytes, [&] { return copy_jobs(batch); });
  co_return co_await context_.queue.enqueue(std::move(jobs));
}

std::set<std::string> Sender::record(const Batch& batch, const Results& results) {
  if (!results) {
    failures_.record(results.error());
    return {batch.accounts.begin(), batch.accounts.end()};
  }
  LEVEE_CHECK(results->size() == batch.items.size());

  std::set<std::string> refused;
  for (std::size_t index = 0; index < batch.items.size(); ++index) {
    const Batch::Item& item = batch.items[index];
    if (const Result<queue::Enqueued>& result = (*results)[index]) {
      backlog_.accept(item);
    } else if (refused.insert(item.job->path.account).second) {
      failures_.record(result.error());
    }
  }
  return refused;
}

}  // namespace levee::outbox
