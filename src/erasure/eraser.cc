#include "erasure/eraser.h"

#include <algorithm>

#include <spdlog/spdlog.h>

#include "base/log.h"
#include "base/text.h"
#include "erasure/pacer.h"
#include "wire/erasure_types.h"

namespace levee::erasure {
namespace {

constexpr Duration kLongestEraserWait = std::chrono::seconds(1);
constexpr Duration kRestorePollInterval = std::chrono::milliseconds(20);

// This finds an erasure whose record landed late, after its request had failed.
constexpr Duration kReloadTasksEvery = std::chrono::minutes(5);

}  // namespace

Eraser::Eraser(const Context& context, Loop& home, Metrics& metrics)
    : context_(context),
      home_(home),
      unfinished_(
          metrics.gauge("levee_erasures_unfinished", "Erasures that this node is running.")),
      failures_(metrics.counter("levee_erasure_failures_total",
                                "Steps of erasures that failed, and are tried again.")) {}

Task<> Eraser::run(std::stop_token stop) {
  co_await continue_as(Tenant::of_operation("erasure").id());

  while (!stop.stop_requested()) {
    if (!context_.deployment.owns(messages::kPolicyChannel)) {
      runs_by_id_.clear();
      runs_by_account_.clear();
      needs_reload_ = true;
    } else if (const Result<> loaded = co_await reload_if_due(); !loaded) {
      spdlog::debug("the erasures can't be read: {}", printable(loaded.error().message));
      failures_.Increment();
      needs_reload_ = true;
    } else {
      co_await step_while_due(stop);
    }

    unfinished_.Set(static_cast<double>(runs_by_id_.size()));
    co_await woken_.wait_for(context_.clock, time_until_due(), stop);
  }
  co_await store_all();
}

void Eraser::reload_soon() {
  needs_reload_ = true;
  woken_.notify_all();
}

Task<Result<v1::Erasure>> Eraser::start(messages::Subject subject) {
  return run_on(home_, record(std::move(subject)));
}

Task<Result<v1::Erasure>> Eraser::record(messages::Subject subject) {
  const v1::ErasureTask task = wire::new_task(subject);
  const auto runs = runs_by_account_.find(std::string(wire::account_of_erasure(task.erasure())));
  if (runs != runs_by_account_.end() && runs->second.size() >= kMaxUnfinishedPerAccount) {
    co_return fail(Code::kResourceExhausted,
                   "at most {} erasures of one account can be unfinished: wait for some to end",
                   kMaxUnfinishedPerAccount);
  }

  const std::string bytes = task.SerializeAsString();
  messages::BeginErasure begin{.subject = std::move(subject), .task = bytes};
  const Result<messages::Version> id = co_await context_.messages.begin_erasure(std::move(begin));
  if (!id) {
    needs_reload_ = needs_reload_ || id.error().code == Code::kUnknown;
    co_return Failure(id.error());
  }

  log_event(Severity::kInfo, "erasure_started", fmt::format("erasure {} has begun", number(*id)),
            {{"id", std::to_string(number(*id))}});
  co_return wire::to_status(LEVEE_CO_TRY(adopt({*id, bytes})));
}

Task<Result<>> Eraser::apply_after_restore(std::vector<messages::Erasure> erasures, Queue queue) {
  const messages::PoliciesPtr policies = LEVEE_CO_TRY(co_await context_.messages.policies());

  for (const messages::Erasure& erasure : erasures) {
    if (policies->find_erasure(erasure.id) == nullptr) {
      v1::ErasureTask task = wire::new_task(erasure.subject);
      if (queue == Queue::kUntouched) {
        task.add_ended_parts(std::string(kJobsPart));
      }
      messages::BeginErasure begin{erasure.subject, task.SerializeAsString(), erasure.id,
                                   erasure.cutoff};
      LEVEE_CO_TRY(co_await context_.messages.begin_erasure(std::move(begin)));
    }

    std::string stored = LEVEE_CO_TRY(co_await context_.messages.erasure_task(erasure.id));
    LEVEE_CO_TRY(adopt({erasure.id, std::move(stored)}));
  }

  for (const messages::Erasure& erasure : erasures) {
    LEVEE_CO_TRY(co_await wait_for(erasure.id));
  }
  co_return Result<>();
}

Task<Result<>> Eraser::wait_for(messages::Version id) {
  while (runs_by_id_.contains(id)) {
    const Run& run = *runs_by_id_.at(id);
    if (const std::optional<Error>& failure = run.failure()) {
      const bool is_readable = run.status().state() == v1::Erasure::STATE_RUNNING;
      co_return is_readable ? Result<>(Failure(*failure)) : Result<>();
    }
    co_await context_.clock.sleep(kRestorePollInterval);
  }
  co_return Result<>();
}

Result<v1::ErasureTask> Eraser::adopt(messages::StoredTask stored) {
  v1::ErasureTask task = LEVEE_TRY(wire::to_task(stored));

  if (!is_finished(task) && !runs_by_id_.contains(stored.id)) {
    Runs& runs = runs_by_account_[std::string(wire::account_of_erasure(task.erasure()))];
    runs_by_id_[stored.id] = runs.emplace(runs.end(), context_, task, std::move(stored.task));
    woken_.notify_all();
  }
  return task;
}

void Eraser::forget(Runs::iterator run) {
  runs_by_id_.erase(run->id());
  runs_by_account_.at(std::string(wire::account_of_erasure(run->status()))).erase(run);
}

Task<Result<>> Eraser::reload_if_due() {
  const Time now = context_.clock.now();
  if (!needs_reload_ && std::chrono::abs(now - reloaded_at_) < kReloadTasksEvery) {
    co_return Result<>();
  }
  needs_reload_ = false;
  reloaded_at_ = now;

  for (std::optional<std::string> after = ""; after;) {
    auto page = LEVEE_CO_TRY(co_await context_.messages.erasure_tasks({.after = *after}));
    after = std::move(page.cursor);

    for (messages::StoredTask& stored : page.items) {
      const auto known = runs_by_id_.find(stored.id);
      if (known != runs_by_id_.end() && known->second->stored() != stored.task) {
        forget(known->second);
      }
      if (const Result<v1::ErasureTask> task = adopt(std::move(stored)); !task) {
        spdlog::error("{}: start it again", task.error().message);
      }
    }
    co_await yield();
  }
  co_return Result<>();
}

Task<> Eraser::step_while_due(std::stop_token stop) {
  Pacer pacer(context_.clock, std::move(stop));

  for (bool has_stepped = true; std::exchange(has_stepped, false);) {
    std::erase_if(runs_by_account_, [](const auto& account) { return account.second.empty(); });
    unfinished_.Set(static_cast<double>(runs_by_id_.size()));

    for (auto& [account, runs] : runs_by_account_) {
      if (needs_reload_ || !context_.deployment.owns(messages::kPolicyChannel)) {
        co_return;
      }
      if (co_await step_one_of(runs)) {
        has_stepped = true;
        if (!co_await pacer.rest()) {
          co_return;
        }
      }
    }
  }
}

// Returns false if none of them is due.
Task<bool> Eraser::step_one_of(Runs& runs) {
  const auto due = std::ranges::find(runs, Duration(0), &Run::time_until_due);
  if (due == runs.end()) {
    co_return false;
  }

  runs.splice(runs.end(), runs, due);
  co_await due->step();
  if (due->failure()) {
    failures_.Increment();
  } else if (due->has_ended()) {
    forget(due);
  }
  co_return true;
}

// So that a clean stop loses no counts.
Task<> Eraser::store_all() {
  for (const auto& [id, run] : runs_by_id_) {
    if (needs_reload_ || !context_.deployment.owns(messages::kPolicyChannel) ||
        !co_await run->store()) {
      break;
    }
  }
}

Duration Eraser::time_until_due() const {
  Duration shortest = kLongestEraserWait;
  if (!needs_reload_) {
    for (const auto& [id, run] : runs_by_id_) {
      shortest = std::min(shortest, run->time_until_due());
    }
  }
  return shortest;
}

}  // namespace levee::erasure
