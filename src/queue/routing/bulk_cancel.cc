#include "queue/routing/bulk_cancel.h"

#include "queue/operations/bulk_cancel.h"

namespace levee::queue {
namespace {

// One step. Like an enqueue, it first gives a move that lags behind a moment to catch up.
Task<Result<CancelProgress>> cancel_some(AccountRouter& router, const CancelRequest& request,
                                         const CancelProgress& progress) {
  const std::string& account = request.account;
  const StepOrigin origin{account, kBytesPerCancelStep, kJobsPerCancelStep};
  co_await router.guess(account).kv().throttle(origin.bytes);

  for (const AccountRouter::Lookup lookup = router.begin_lookup();;) {
    const bool may_throttle = router.may_throttle(lookup);
    std::optional<CancelProgress> further;
    const auto step = [&](RoundState& round) {
      further.reset();
      if (!may_throttle || round.accepts_new_jobs(account)) {
        further = continue_cancel(round, request, progress);
      }
    };

    LEVEE_CO_TRY(co_await router.write(account, step, origin));
    if (further) {
      co_return std::move(*further);
    }
    co_await router.wait_for_moves();
  }
}

}  // namespace

Task<Result<std::int64_t>> cancel_in_steps(AccountRouter& router, CancelRequest request,
                                           std::stop_token stop) {
  LEVEE_CO_TRY(check(request));

  CancelProgress progress;
  while (!progress.is_done) {
    Result<CancelProgress> further = fail(Code::kUnavailable, "the request was stopped");
    if (!stop.stop_requested()) {
      further = co_await cancel_some(router, request, progress);
    }
    if (!further) {
      const Code code = progress.cancelled > 0 ? Code::kUnknown : further.error().code;
      co_return fail(code, "{}, after {} jobs were cancelled", further.error().message,
                     progress.cancelled);
    }
    progress = std::move(*further);
  }
  co_return progress.cancelled;
}

Task<Result<CancelPreview>> preview_cancel(AccountRouter& router, CancelRequest request,
                                           std::stop_token stop) {
  LEVEE_CO_TRY(check(request));
  Clock& clock = router.tiers().clock();

  // Clients see whole milliseconds, and must be able to send the time back unchanged.
  const Time now = std::chrono::ceil<std::chrono::milliseconds>(clock.now());
  const auto look_up = [&](kv::Reader& reader) {
    const std::optional<std::int64_t> jobs = look_up_cancel_count(reader, request, clock.now());
    return CancelProgress{.cancelled = jobs.value_or(0), .is_done = jobs.has_value()};
  };
  CancelProgress progress =
      LEVEE_CO_TRY(co_await read_for<CancelProgress>(router, request.account, look_up));

  const Time as_of = request.as_of.value_or(now);
  request.as_of = as_of;
  const auto count_more = [&](kv::Reader& reader) {
    return continue_cancel_preview(reader, request, progress, clock.now());
  };
  while (!progress.is_done) {
    if (stop.stop_requested()) {
      co_return fail(Code::kUnavailable, "the request was stopped");
    }
    progress = LEVEE_CO_TRY(co_await read_for<CancelProgress>(router, request.account, count_more));
  }

  const std::int64_t jobs =
      std::min(progress.cancelled, request.limit.value_or(progress.cancelled));
  co_return CancelPreview{jobs, as_of};
}

}  // namespace levee::queue
