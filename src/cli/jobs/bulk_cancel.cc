#include "cli/jobs/bulk_cancel.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/output/print.h"
#include "cli/request/accounts.h"
#include "cli/request/confirm.h"
#include "cli/request/fields.h"

namespace levee::cli {
namespace {

// As in "3 ready jobs of account 'acme', of function 'resize'". Without a count, "every ready job".
std::string describe_selection(const v1::CancelJobsRequest& request,
                               std::optional<std::int64_t> count = std::nullopt) {
  std::string text = count ? fmt::format("{} ", *count) : "every ";
  if (request.has_state()) {
    text += wire::json_name(*v1::JobState_descriptor()->FindValueByNumber(request.state())) + " ";
  }
  text += count.value_or(1) == 1 ? "job" : "jobs";
  text += " of account " + quote(request.account());

  if (request.has_environment()) {
    text += ", in environment " + quote(request.environment());
  }
  if (request.has_function()) {
    text += ", of function " + quote(request.function());
  }
  if (request.has_key()) {
    text += ", with key " + quote(request.key());
  }
  return request.has_state() ? text : text + ", running and dead ones included";
}

// Counts the jobs, asks, and keeps the request to those jobs. Returns false if there are none.
Result<bool> confirm_cancel(client::Client& client, v1::CancelJobsRequest& request) {
  // Where nobody can be asked, the count would be wasted.
  if (isatty(STDIN_FILENO) == 0) {
    return invalid("add --yes to cancel {}", describe_selection(request));
  }

  v1::CancelJobsRequest dry_run = request;
  dry_run.set_dry_run(true);
  const auto preview = LEVEE_TRY(client.call<v1::CancelJobsResponse>(dry_run));
  if (preview.matched() == 0) {
    return false;
  }
  request.set_limit(preview.matched());
  *request.mutable_as_of() = preview.as_of();

  LEVEE_TRY(
      confirm("cancel " + describe_selection(request, preview.matched()), "nothing was cancelled"));
  return true;
}

}  // namespace

Flags BulkCancel::flags() {
  return {
      {"--id", &ids, "With --cancel: a job to cancel; repeatable"},
      {"--all", &all, "With --cancel: every job of the account"},
      {"--yes", &yes, "With --cancel: don't ask first"},
  };
}

Result<> BulkCancel::check(bool cancels_in_bulk, bool has_filter) const {
  if (!cancels_in_bulk) {
    if (!ids.empty() || all || yes) {
      return invalid("--id, --all and --yes go with --cancel, in place of the ID of a job");
    }
    return {};
  }

  const bool is_selective = has_filter || !ids.empty();
  if (all && is_selective) {
    return invalid("--all doesn't go with --id, --state, --environment, --function or --key");
  }
  if (!all && !is_selective) {
    return invalid(
        "--cancel needs the ID of a job, or --id, --state, --environment, --function, --key or "
        "--all");
  }
  return {};
}

Result<> BulkCancel::run(client::Client& client, v1::CancelJobsRequest request,
                         bool prints_json) const {
  request.set_all(all);
  for (const std::string& id : ids) {
    request.add_ids(LEVEE_TRY(checked_text("--id", id)));
  }

  v1::CancelJobsResponse response;
  if (yes || !ids.empty() || request.dry_run() || LEVEE_TRY(confirm_cancel(client, request))) {
    response = LEVEE_TRY(client.call<v1::CancelJobsResponse>(request));
  }

  if (prints_json) {
    print_json(response);
  } else if (request.dry_run()) {
    fmt::print("{} would be cancelled\n", response.matched());
  } else {
    fmt::print("{} cancelled\n", response.cancelled());
  }
  if (response.cancelled() == 0 && response.matched() == 0) {
    warn_if_unknown(client, request.account());
  }
  return {};
}

}  // namespace levee::cli
