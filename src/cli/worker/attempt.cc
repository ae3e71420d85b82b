#include "cli/worker/attempt.h"

#include <csignal>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "queue/job.h"
#include "wire/json_reader.h"
#include "wire/json_writer.h"

namespace levee::cli {
namespace {

constexpr Duration kTerminationGrace = std::chrono::seconds(10);

// The queue keeps the start of a long error, so this leaves room for what stands before it.
constexpr std::size_t kKeptErrorBytes = queue::kMaxErrorBytes - 256;

// With spaces between them.
std::string message_ids_of(const v1::JobMessage& message) {
  return message.has_id() ? std::to_string(message.id())
                          : fmt::to_string(fmt::join(message.ids(), " "));
}

std::string scheduled_time_of(const v1::Job& job) {
  const Time time = wire::to_time("time", job.schedule().time()).value_or(Time());
  return job.has_schedule() ? format_time(time) : "";
}

ChildProcess::Variables variables_for(const v1::Job& job, const ProgressFile& progress) {
  return {
      {"LEVEE_JOB_ID", job.id()},
      {"LEVEE_JOB_ACCOUNT", job.account()},
      {"LEVEE_JOB_ENVIRONMENT", job.environment()},
      {"LEVEE_JOB_FUNCTION", job.function()},
      {"LEVEE_JOB_KEY", job.key()},
      {"LEVEE_JOB_ATTEMPT", std::to_string(job.attempt())},
      {"LEVEE_JOB_CHANNEL", job.message().channel_id()},
      {"LEVEE_JOB_MESSAGE_IDS", message_ids_of(job.message())},
      {"LEVEE_JOB_SCHEDULE", job.schedule().id()},
      {"LEVEE_JOB_SCHEDULE_TIME", scheduled_time_of(job)},
      {"LEVEE_JOB_PROGRESS_FILE", progress.path()},
  };
}

// The server takes no report once a job's own timeout has passed. So the command is stopped a
// little earlier, which leaves time to report the end of its standard error.
Duration time_before_report(Duration timeout) {
  constexpr int kReportShare = 10;
  constexpr Duration kLongestReport = std::chrono::seconds(1);
  return timeout - std::min(timeout / kReportShare, kLongestReport);
}

// Up to `most` bytes from the end of the text, without splitting a character.
std::string_view last_characters(std::string_view text, std::size_t most) {
  constexpr unsigned char kTopBits = 0b1100'0000;
  constexpr unsigned char kContinuation = 0b1000'0000;

  text.remove_prefix(text.size() - std::min(text.size(), most));
  while (!text.empty() && (text.front() & kTopBits) == kContinuation) {
    text.remove_prefix(1);
  }
  return text;
}

// Lines that aren't UTF-8 are spelled with escapes.
std::string error_text_of(const OutputRelay::Tail& errors) {
  const std::string bytes(last_characters(errors.bytes, kKeptErrorBytes));
  std::vector<std::string> lines = absl::StrSplit(absl::StripAsciiWhitespace(bytes), '\n');
  for (std::string& line : lines) {
    if (!is_utf8(line)) {
      line = printable(line);
    }
  }
  return std::string(last_characters(fmt::to_string(fmt::join(lines, "\n")), kKeptErrorBytes));
}

// JSON stays as it is. Other text becomes a JSON string, without its last line break.
Result<std::string> result_of(const OutputRelay::Tail& output) {
  const auto too_large = [](std::size_t bytes) {
    return invalid("the command's output must be at most {} bytes as a result, got {}",
                   queue::kMaxResultBytes, bytes);
  };

  std::string_view text = output.bytes;
  if (output.total > queue::kMaxResultBytes) {
    return too_large(output.total);
  }
  if (text.empty()) {
    return "";
  }
  if (!is_utf8(text)) {
    return invalid("the command's output must be UTF-8 to be a result");
  }
  if (Result<std::string> json = wire::checked_json("result", text)) {
    return json;
  }

  std::string json;
  text.remove_suffix(text.ends_with('\n') ? 1 : 0);
  wire::append_json_string(json, text);
  if (json.size() > queue::kMaxResultBytes) {
    return too_large(json.size());
  }
  return json;
}

}  // namespace

Result<std::unique_ptr<Attempt>> Attempt::start(const v1::Job& job, const Options& options) {
  auto attempt = std::make_unique<Attempt>();
  attempt->progress_ = LEVEE_TRY(ProgressFile::create(job.progress()));
  attempt->errors_ = LEVEE_TRY(OutputRelay::open(STDERR_FILENO, kKeptErrorBytes));

  ChildProcess::Outputs outputs{.errors = attempt->errors_->descriptor()};
  if (options.keeps_output) {
    attempt->output_ = LEVEE_TRY(OutputRelay::open(STDOUT_FILENO, queue::kMaxResultBytes));
    outputs.output = attempt->output_->descriptor();
  }

  const std::string& payload = job.has_payload() ? job.payload() : job.payload_base64();
  attempt->command_ = LEVEE_TRY(ChildProcess::start(
      options.command, variables_for(job, *attempt->progress_), payload, outputs));

  const Duration own = std::chrono::milliseconds(job.timeout_ms());
  if (job.has_timeout_ms() && time_before_report(own) <= options.timeout.value_or(own)) {
    attempt->stop_after(time_before_report(own), own);
  } else if (options.timeout) {
    attempt->stop_after(*options.timeout, *options.timeout);
  }
  return attempt;
}

void Attempt::stop() const {
  command_->signal(SIGTERM);
  command_->wait_for(kTerminationGrace);
  command_->signal(SIGKILL);
}

void Attempt::stop_after(Duration delay, Duration timeout) {
  timed_out_ = std::async(std::launch::async, [this, delay, timeout]() -> std::string {
    if (command_->wait_for(delay)) {
      return "";
    }
    stop();
    return fmt::format("timed out after {} ms", timeout / std::chrono::milliseconds(1));
  });
}

Attempt::Outcome Attempt::finish() {
  std::string failure = timed_out_.valid() ? timed_out_.get() : "";
  if (failure.empty()) {
    failure = command_->failure();
  }

  // Taking a tail also passes on the last output, which must happen before the worker exits.
  const OutputRelay::Tail errors = errors_->tail();
  const OutputRelay::Tail output = output_ ? output_->tail() : OutputRelay::Tail();
  if (!failure.empty()) {
    return {.failure = std::move(failure), .last_errors = error_text_of(errors)};
  }

  Result<std::string> result = result_of(output);
  if (!result) {
    return {.failure = result.error().message, .is_permanent = true};
  }
  return {.result = std::move(*result)};
}

}  // namespace levee::cli
