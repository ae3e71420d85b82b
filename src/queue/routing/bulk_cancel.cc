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

}  // namespace levee::queue
