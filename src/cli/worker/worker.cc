#include "cli/worker/worker.h"

#include <csignal>
#include <thread>

#include <spdlog/spdlog.h>

#include "base/text.h"

namespace levee::cli {
namespace {

// A poll is never cancelled, because its reply might already hold a job. So it is kept short.
constexpr std::int64_t kWorkerPollMs = 500;

constexpr Duration kWorkerRetryPause = std::chrono::milliseconds(500);
constexpr int kExtensionsPerLease = 3;

bool is_transient(const Error& error) {
  return error.code == Code::kUnavailable || error.code == Code::kUnknown ||
         error.code == Code::kResourceExhausted;
}

// A report without any progress leaves the job's as it is.
void set_progress(auto& item, const std::string& progress) {
  if (!progress.empty()) {
    item.set_progress(progress);
  }
}

}  // namespace

Worker::Worker(client::Client& client, Options options, std::stop_token drain,
               std::stop_token abort)
    : client_(client),
      options_(std::move(options)),
      drain_(std::move(drain)),
      abort_(std::move(abort)) {}

Result<> Worker::run() {
  v1::LeaseJobsRequest request;
  request.mutable_functions()->Add(options_.functions.begin(), options_.functions.end());
  request.set_pool(options_.pool);
  request.set_lease_ms(options_.lease_ms);
  if (options_.account) {
    request.set_account(*options_.account);
  }

  for (bool is_first = true; !drain_.stop_requested(); is_first = false) {
    request.set_wait_ms(options_.until_empty || is_first ? 0 : kWorkerPollMs);
    const auto leased = client_.call<v1::LeaseJobsResponse>(request);

    if (!leased && (is_first || !is_transient(leased.error()))) {
      return Failure(leased.error());
    }

    if (!leased) {
      spdlog::warn("can't lease: {}", printable(leased.error().message));
      std::this_thread::sleep_for(kWorkerRetryPause);
    } else if (!leased->jobs().empty()) {
      LEVEE_TRY(work_on(leased->jobs(0)));
      extension_ = {};  // Waits for an extension that is still unanswered.
    } else if (options_.until_empty) {
      break;
    }
  }
  return {};
}

Result<> Worker::work_on(const v1::Job& job) {
  if (drain_.stop_requested()) {
    release(job);
    return {};
  }

  const auto started = Attempt::start(job, options_.attempt);
  if (!started) {
    release(job);
    return Failure(started.error());
  }

  Attempt& attempt = **started;
  const std::stop_callback on_abort(abort_, [&] { attempt.command().signal(SIGKILL); });
  if (const Result<> kept = keep_lease(job, attempt); !kept) {
    spdlog::warn("the command of job {} is stopped: {}", quote(job.id()),
                 printable(kept.error().message));
    attempt.stop();
    return {};
  }

  report_end(job, attempt);
  return {};
}

void Worker::report_end(const v1::Job& job, Attempt& attempt) {
  const Attempt::Outcome outcome = attempt.finish();
  if (outcome.failure.empty()) {
    v1::CompleteJobsRequest request;
    request.add_jobs()->set_lease(job.lease());
    if (!outcome.result.empty()) {
      request.mutable_jobs(0)->set_result(outcome.result);
    }
    send_with_retries(job, request);
    return;
  }

  const Result<std::string> progress = attempt.progress();
  if (!progress) {
    spdlog::warn("the progress of job {} is not kept: {}", quote(job.id()),
                 printable(progress.error().message));
  }
  if (abort_.stop_requested()) {
    release(job, progress.value_or(""));
    return;
  }

  spdlog::warn("job {} failed on attempt {}: {}", quote(job.id()), job.attempt(), outcome.failure);
  v1::FailJobsRequest request;
  v1::FailJobsRequest::Item& item = *request.add_jobs();
  item.set_lease(job.lease());
  item.set_error(outcome.failure + (outcome.last_errors.empty() ? "" : ": " + outcome.last_errors));
  item.set_permanent(outcome.is_permanent);
  set_progress(item, progress.value_or(""));
  send_with_retries(job, request);
}

Result<> Worker::keep_lease(const v1::Job& job, const Attempt& attempt) {
  v1::ExtendJobsRequest request;
  request.add_jobs()->set_lease(job.lease());
  request.mutable_jobs(0)->set_lease_ms(options_.lease_ms);

  const Duration lease = std::chrono::milliseconds(options_.lease_ms);
  const Duration interval = lease / kExtensionsPerLease;

  // By this machine's clock, which may differ from the server's.
  auto expires_at = std::chrono::steady_clock::now() + lease;
  const auto time_left = [&] {
    return std::chrono::ceil<Duration>(expires_at - std::chrono::steady_clock::now());
  };

  for (Duration pause = interval; !attempt.command().wait_for(std::min(pause, time_left()));) {
    const auto sent_at = std::chrono::steady_clock::now();
    if (sent_at >= expires_at) {
      return fail(Code::kUnavailable, "its lease ran out before it could be extended");
    }

    set_progress(*request.mutable_jobs(0), attempt.progress().value_or(""));
    extension_ = std::async(std::launch::async, [this, request] { return send(request); });
    if (extension_.wait_until(expires_at) == std::future_status::timeout) {
      continue;
    }

    if (const Result<> extended = extension_.get()) {
      expires_at = sent_at + lease;
      pause = time_left() - (lease - interval);
    } else if (is_transient(extended.error())) {
      pause = std::min(interval, kWorkerRetryPause);
    } else {
      return extended;
    }
  }
  return {};
}

void Worker::send_with_retries(const v1::Job& job, const wire::Proto& report) {
  const auto give_up_at =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(options_.lease_ms);

  Result<> sent = send(report);
  while (!sent && is_transient(sent.error()) && !abort_.stop_requested() &&
         std::chrono::steady_clock::now() < give_up_at) {
    std::this_thread::sleep_for(kWorkerRetryPause);
    sent = send(report);
  }

  if (!sent) {
    spdlog::warn("can't report on job {}: {}", quote(job.id()), printable(sent.error().message));
  }
}

void Worker::release(const v1::Job& job, const std::string& progress) {
  v1::ReleaseJobsRequest request;
  request.add_jobs()->set_lease(job.lease());
  set_progress(*request.mutable_jobs(0), progress);
  send_with_retries(job, request);
}

Result<> Worker::send(const wire::Proto& report) {
  const auto response = LEVEE_TRY(client_.call<v1::ReportResponse>(report));
  for (const v1::ReportResponse::Item& item : response.jobs()) {
    if (item.has_error()) {
      return Failure(wire::to_error(item.error()));
    }
  }
  return {};
}

}  // namespace levee::cli
