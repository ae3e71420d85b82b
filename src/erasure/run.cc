#include "erasure/run.h"

#include <algorithm>

#include <spdlog/spdlog.h>

#include "base/log.h"
#include "base/text.h"
#include "wire/erasure_types.h"
#include "wire/schema.h"

namespace levee::erasure {
namespace {

constexpr Duration kStoreTaskEvery = std::chrono::seconds(1);
constexpr Duration kFirstStepBackoff = std::chrono::milliseconds(100);
constexpr Duration kLongestStepBackoff = std::chrono::seconds(5);

bool is_same_place(const v1::Unreached& one, const v1::Unreached& other) {
  return one.kind() == other.kind() && one.location() == other.location();
}

}  // namespace

bool is_finished(const v1::ErasureTask& task) {
  return task.erasure().state() == v1::Erasure::STATE_DONE && !task.has_recheck_at();
}

Run::Run(const Context& context, v1::ErasureTask task, std::string stored)
    : context_(context),
      task_(std::move(task)),
      parts_(make_parts(context)),
      stored_(std::move(stored)),
      stored_at_(context.clock.now()) {}

Duration Run::time_until_due() const {
  const Time now = context_.clock.now();

  // A clock that is set back ends the pause, rather than prolonging it.
  Time due = now < paused_at_ ? now : paused_at_ + pause_;
  if (task_.has_recheck_at() && !must_store_) {
    due = std::max(due, wire::to_time("recheck_at", task_.recheck_at()).value());
  }
  return std::max(due - now, Duration(0));
}

Task<> Run::step() {
  const Result<> advanced = co_await advance();
  if (advanced) {
    failure_.reset();
    backoff_ = Duration(0);
    co_return;
  }

  const Error error{advanced.error().code, printable(advanced.error().message)};
  if (std::exchange(failure_, error) != error) {
    spdlog::warn("erasure {} waits, and will try again: {}", status().id(), error.message);
  }
  wire::set_error(*task_.mutable_erasure()->mutable_waiting_for(), error);
  if (!must_store_) {
    std::ignore = co_await store();  // The store may be the cause.
  }

  backoff_ = std::clamp(2 * backoff_, kFirstStepBackoff, kLongestStepBackoff);
  pause_for(backoff_);
}

Task<Result<>> Run::advance() {
  if (!must_store_ && !is_finished(task_)) {
    LEVEE_CO_TRY(co_await step_part());
  }
  if (status().has_waiting_for()) {
    task_.mutable_erasure()->clear_waiting_for();
    must_store_ = true;
  }

  if (must_store_ || std::chrono::abs(context_.clock.now() - stored_at_) >= kStoreTaskEvery) {
    co_return co_await store();
  }
  co_return Result<>();
}

Task<Result<>> Run::store() {
  std::string bytes = task_.SerializeAsString();
  if (bytes != stored_ || must_seal_) {
    messages::UpdateErasure update{.id = id(), .task = bytes, .seals = must_seal_};
    LEVEE_CO_TRY(co_await context_.messages.update_erasure(std::move(update)));
  }

  stored_ = std::move(bytes);
  stored_at_ = context_.clock.now();
  must_store_ = false;
  must_seal_ = false;
  co_return Result<>();
}

Task<Result<>> Run::step_part() {
  const messages::PoliciesPtr policies = LEVEE_CO_TRY(co_await context_.messages.policies());
  const messages::Erasure* const erasure = policies->find_erasure(id());
  if (erasure == nullptr) {
    co_return fail(Code::kUnavailable, "this node hasn't read the erasure's record yet");
  }

  if (Part* const part = next_part()) {
    std::string cursor = task_.cursor();
    Duration pause{0};
    const v1::ErasureStep step =
        LEVEE_CO_TRY(co_await part->step({*erasure, status(), cursor, pause}));

    task_.set_cursor(std::move(cursor));
    add_to_status(step);
    pause_for(pause);
    if (step.is_last()) {
      end_part(*part);
    }
  }

  if (next_part() == nullptr) {
    finish(*erasure);
  }
  co_return Result<>();
}

Part* Run::next_part() const {
  const auto next = std::ranges::find_if(parts_, [this](const std::unique_ptr<Part>& part) {
    return std::ranges::count(task_.ended_parts(), part->name()) == 0;
  });
  return next == parts_.end() ? nullptr : next->get();
}

void Run::add_to_status(const v1::ErasureStep& step) {
  wire::add_counts(*task_.mutable_erasure()->mutable_counts(), step.counts());

  auto& places = *task_.mutable_erasure()->mutable_unreached();
  for (const v1::Unreached& place : step.unreached()) {
    const auto known = std::ranges::find_if(places, std::bind_front(is_same_place, place));
    (known == places.end() ? *places.Add() : *known) = place;
  }
}

void Run::end_part(const Part& part) {
  task_.add_ended_parts(std::string(part.name()));
  task_.clear_cursor();
  must_store_ = true;

  const Part* const next = next_part();
  if (next == nullptr) {
    return;
  }
  must_seal_ = part.state() == v1::Erasure::STATE_RUNNING && next->state() != part.state();
  if (status().state() != v1::Erasure::STATE_DONE) {
    task_.mutable_erasure()->set_state(next->state());
  }
}

void Run::finish(const messages::Erasure& erasure) {
  must_store_ = true;
  if (task_.has_recheck_at()) {
    task_.clear_recheck_at();
    return;
  }

  task_.mutable_erasure()->set_state(v1::Erasure::STATE_DONE);
  wire::set_time(*task_.mutable_erasure()->mutable_finished(), context_.clock.now());
  log_event(Severity::kInfo, "erasure_done", fmt::format("erasure {} is done", status().id()),
            {{"id", std::to_string(status().id())}});

  // The recheck leaves out the parts that would take what has been written since.
  if (const auto until = context_.deployment.in_doubt_until(time_of(erasure.cutoff))) {
    wire::set_time(*task_.mutable_recheck_at(), *until);
    task_.clear_ended_parts();
    parts_ = make_parts(context_);
    for (const std::unique_ptr<Part>& part : parts_) {
      if (!part->obeys_cutoff()) {
        task_.add_ended_parts(std::string(part->name()));
      }
    }
  }
}

void Run::pause_for(Duration pause) {
  paused_at_ = context_.clock.now();
  pause_ = pause;
}

}  // namespace levee::erasure
