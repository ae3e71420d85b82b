#include "archive/json/json_file.h"
#include "archive/text/encoding.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"
#include "levee/v1/jobs.pb.h"
#include "queue/job.h"
#include "wire/job_requests.h"
#include "wire/json_reader.h"
#include "wire/json_syntax.h"

namespace levee::cli {
namespace {

constexpr std::size_t kEnqueueBatchBytes = 8 << 20;

// Checks here what the server would, so that an error can name its line.
Result<> read_job_line(std::string_view line, v1::NewJob& job) {
  LEVEE_TRY(wire::read_json(line, job));
  return queue::check(LEVEE_TRY(wire::to_new_job(job)));
}

// Gives the place of an item's error in its file.
Failure at_item(const archive::JsonItem& item, const Error& error) {
  const bool is_list = item.number > 0;
  const std::string number = is_list ? fmt::format(", item {}", item.number) : "";

  const std::optional<wire::JsonSyntaxError> syntax = wire::find_syntax_error(item.json);
  if (!syntax) {
    return invalid("line {}{}: {}", item.line, number, error.message);
  }

  // An item of a list may begin anywhere in its first line.
  const std::uint64_t lines_in = std::max<std::uint64_t>(syntax->line, 1) - 1;
  return invalid("line {}{}: malformed JSON at column {}{}: {}", item.line + lines_in, number,
                 syntax->column, is_list && lines_in == 0 ? " of the item" : "", syntax->mend);
}

struct EnqueueOptions {
  Flags flags() {
    return Flags{
               {"--function", &function, "What is to run the job"},
               {"--payload", &payload, "Any JSON, for the worker"},
               {"--account", &account, "The tenant; without it, the one named default"},
               {"--environment", &environment, "The tenant's environment"},
               {"--key", &key, "Queues the job with others of this key"},
               {"--id", &id, "Makes the enqueue safe to repeat"},
               {"--delay-ms", &delay_ms, "Don't run it sooner than this from now"},
               {"--run-at", &run_at, "Don't run it before this time, in RFC 3339"},
               {"--priority", &priority, "0 to 9, highest first"},
               {"--max-attempts", &max_attempts, "How often to try it"},
               {"--timeout-ms", &timeout_ms, "Fail an attempt that takes longer than this"},
               {"--expires-at", &expires_at, "Let it die if it hasn't started by this time"},
               {"--after", &after, "Block it until the job with this ID has completed; repeatable"},
               {"--debounce-key", &debounce_key, "Replace the waiting job with this debounce key"},
               {"--debounce-ms", &debounce_ms, "Run it this long after the last such enqueue"},
               {"--debounce-max-wait-ms", &debounce_max_wait_ms,
                "But no later than this after the first"},
               {"--file", &file,
                "Jobs as JSON Lines or a JSON list, or - for standard input; flags fill their "
                "gaps"},
               {"--encoding", &encoding, "The file's, if not Unicode: windows-1252, shift_jis"},
           } +
           target.flags();
  }

  Result<> run() const {
    if (encoding && !file) {
      return invalid("--encoding has no effect without --file");
    }
    LEVEE_TRY(encoding ? archive::check_encoding(*encoding) : Result<>());

    if (!function && !file) {
      return invalid("give --function, or --file");
    }
    LEVEE_TRY(check_json_flag("--payload", payload));

    const v1::NewJob common = LEVEE_TRY(job_from_flags());
    const auto client = LEVEE_TRY(target.connect(Target::MissingStore::kCreate));

    if (!file) {
      v1::EnqueueJobsRequest request;
      *request.add_jobs() = common;
      return send(*client, request);
    }
    return send_file(*client, common);
  }

  Result<v1::NewJob> job_from_flags() const {
    v1::NewJob job;
    LEVEE_TRY(set_fields(job, {{"function", function},
                               {"payload", payload},
                               {"account", account},
                               {"environment", environment},
                               {"key", key},
                               {"id", id},
                               {"delay_ms", delay_ms},
                               {"run_at", run_at},
                               {"priority", priority},
                               {"max_attempts", max_attempts},
                               {"timeout_ms", timeout_ms},
                               {"expires_at", expires_at}}));

    for (const std::string& prerequisite : after) {
      job.add_after(LEVEE_TRY(checked_text("--after", prerequisite)));
    }
    if (debounce_key || debounce_ms || debounce_max_wait_ms) {
      if (!file && !(debounce_key && debounce_ms)) {
        return invalid("to debounce, give both --debounce-key and --debounce-ms");
      }
      LEVEE_TRY(set_fields(*job.mutable_debounce(), {{"key", debounce_key},
                                                     {"period_ms", debounce_ms},
                                                     {"max_wait_ms", debounce_max_wait_ms}}));
    }
    return job;
  }

  Result<> send_file(client::Client& client, const v1::NewJob& common) const {
    v1::EnqueueJobsRequest request;
    std::size_t bytes = 0;
    bool is_list = false;
    std::uint64_t sent_until = 0;  // A line, or an item of a list.

    const auto add = [&](const archive::JsonItem& item) -> Result<> {
      is_list = item.number > 0;
      v1::NewJob& job = *request.add_jobs() = common;
      if (const Result<> read = read_job_line(item.json, job); !read) {
        return at_item(item, read.error());
      }

      bytes += job.ByteSizeLong();
      if (request.jobs_size() == queue::kMaxBatch || bytes >= kEnqueueBatchBytes) {
        LEVEE_TRY(send(client, std::exchange(request, {})));
        sent_until = is_list ? item.number : item.line;
        bytes = 0;
      }
      return {};
    };

    Result<> sent = archive::read_json_items(*file, encoding.value_or(""), add);
    if (sent && !request.jobs().empty()) {
      sent = send(client, request);
    }
    if (!sent) {
      sent.error().message +=
          fmt::format(" (the first {} {} were enqueued)", sent_until, is_list ? "items" : "lines");
      return bad_data(sent.error());
    }
    return {};
  }

  // Prints what was enqueued, and fails with the first job that was not.
  Result<> send(client::Client& client, const v1::EnqueueJobsRequest& request) const {
    const auto response = LEVEE_TRY(client.call<v1::EnqueueJobsResponse>(request));

    Result<> result;
    for (const v1::EnqueueJobsResponse::Item& item : response.jobs()) {
      if (item.has_error() && result) {
        result = Failure(wire::to_error(item.error()));
      }
      if (target.json) {
        print_json(item);
      } else if (!item.has_error()) {
        fmt::print("{}\n", item.id());
      }
      if (item.duplicate() && !target.json) {
        fmt::print(stderr, "levee: job {} is a duplicate, so nothing was added\n",
                   quote(item.id()));
      }
    }
    return result;
  }

  Target target;
  std::optional<std::string> function;
  std::optional<std::string> payload;
  std::optional<std::string> account;
  std::optional<std::string> environment;
  std::optional<std::string> key;
  std::optional<std::string> id;
  std::optional<std::string> delay_ms;
  std::optional<std::string> run_at;
  std::optional<std::string> priority;
  std::optional<std::string> max_attempts;
  std::optional<std::string> timeout_ms;
  std::optional<std::string> expires_at;
  std::vector<std::string> after;
  std::optional<std::string> debounce_key;
  std::optional<std::string> debounce_ms;
  std::optional<std::string> debounce_max_wait_ms;
  std::optional<std::string> file;
  std::optional<std::string> encoding;
};

}  // namespace

Command enqueue_command() {
  return make_command<EnqueueOptions>("enqueue", "Enqueue jobs, and print their IDs");
}

}  // namespace levee::cli
