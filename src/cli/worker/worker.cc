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
constexpr Duration kTerminationGrace = std::chrono::seconds(10);
constexpr int kExtensionsPerLease = 3;

bool is_transient(const Error& error) {
  return error.code == Code::kUnavailable || error.code == Code::kUnknown ||
         error.code == Code::kResourceExhausted;
}

// With spaces between them.
std::string message_ids_of(const v1::JobMessage& message) {
  return message.has_id() ? std::to_string(message.id())
                          : fmt::to_string(fmt::join(message.ids(), " "));
}

ChildProcess::Variables variables_for(const v1::Job& job) {
  return {
      {"LEVEE_JOB_ID", job.id()},
      {"LEVEE_JOB_ACCOUNT", job.account()},
      {"LEVEE_JOB_ENVIRONMENT", job.environment()},
      {"LEVEE_JOB_FUNCTION", job.function()},
      {"LEVEE_JOB_KEY", job.key()},
      {"LEVEE_JOB_ATTEMPT", std::to_string(job.attempt())},
      {"LEVEE_JOB_CHANNEL", job.message().channel_id()},
      {"LEVEE_JOB_MESSAGE_IDS", message_ids_of(job.message())},
  };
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

  const std::string& payload = job.has_payload() ? job.payload() : job.payload_base64();
  const auto started = ChildProcess::start(options_.command, variables_for(job), payload);
  if (!started) {
    release(job);
    return Failure(started.error());
  }

  const ChildProcess& command = **started;
  const std::stop_callback on_abort(abort_, [&] { command.signal(SIGKILL); });
  if (const Result<> kept = keep_lease(job, command); !kept) {
    spdlog::warn("the command of job {} is stopped: {}", quote(job.id()),
                 printable(kept.error().message));
    command.signal(SIGTERM);
    command.wait_for(kTerminationGrace);
    command.signal(SIGKILL);
    return {};
  }

  if (const std::string failure = command.failure(); failure.empty()) {
    v1::CompleteJobsRequest request;
    request.add_jobs()->set_lease(job.lease());
    send_with_retries(job, request);
  } else if (abort_.stop_requested()) {
    release(job);
  } else {
    spdlog::warn("job {} failed on attempt {}: {}", quote(job.id()), job.attempt(), failure);
    v1::FailJobsRequest request;
    request.add_jobs()->set_lease(job.lease());
    request.mutable_jobs(0)->set_error(failure);
    send_with_retries(job, request);
  }
  return {};
}

Result<> Worker::keep_lease(const v1::Job& job, const ChildProcess& command) {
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

  for (Duration pause = interval; !command.wait_for(std::min(pause, time_left()));) {
    const auto sent_at = std::chrono::steady_clock::now();
    if (sent_at >= expires_at) {
      return fail(Code::kUnavailable, "its lease ran out before it could be extended");
    }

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

void Worker::release(const v1::Job& job) {
  v1::ReleaseJobsRequest request;
  request.add_jobs()->set_lease(job.lease());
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
