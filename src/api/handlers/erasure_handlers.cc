#include "api/handlers/erasure_handlers.h"

#include "base/text.h"
#include "cluster/forwarder.h"
#include "wire/erasure_types.h"

namespace levee::api {
namespace {

// Folders, hosts and commands are the operator's business, and no tenant's.
v1::Erasure erasure_shown_to(const Principal& principal, const v1::ErasureTask& task) {
  v1::Erasure status = wire::to_status(task);
  if (!principal.is_confined()) {
    return status;
  }

  for (v1::Unreached& place : *status.mutable_unreached()) {
    const v1::Unreached::Kind kind = place.kind();
    place.Clear();
    place.set_kind(kind);
  }
  if (status.has_waiting_for()) {
    status.mutable_waiting_for()->set_message("a step failed, and will be tried again");
  }
  return status;
}

template <class Request>
bool is_in_requested_account(const v1::ErasureTask& task, const Request& request) {
  return !request.has_account() || wire::account_of_erasure(task.erasure()) == request.account();
}

}  // namespace

ErasureHandlers::ErasureHandlers(Dispatcher& dispatcher, messages::Service& messages)
    : messages_(messages) {
  dispatcher.add(*this, &ErasureHandlers::get);
  dispatcher.add(*this, &ErasureHandlers::list);
}

Task<Result<v1::Erasure>> ErasureHandlers::get(const v1::GetErasureRequest& request,
                                               const Call& call) {
  if (request.has_account()) {
    LEVEE_CO_TRY(check_name("account", request.account()));
  }

  // Another account's erasure gets the same answer as an unknown one.
  const messages::Version id{request.id()};
  Result<std::string> stored = co_await messages_.erasure_task(id);
  if (stored || stored.error().code != Code::kNotFound) {
    const messages::StoredTask found{id, LEVEE_CO_TRY(std::move(stored))};
    const v1::ErasureTask task = LEVEE_CO_TRY(wire::to_task(found));
    if (is_in_requested_account(task, request)) {
      co_return erasure_shown_to(call.principal, task);
    }
  }
  co_return fail(Code::kNotFound, "there is no erasure {}", request.id());
}

Task<Result<v1::ListErasuresResponse>> ErasureHandlers::list(const v1::ListErasuresRequest& request,
                                                             const Call& call) {
  messages::ListQuery query = LEVEE_CO_TRY(wire::to_list_query(request));
  const auto page = LEVEE_CO_TRY(co_await messages_.erasure_tasks(std::move(query)));
  const std::string user_sha256 = wire::to_hex(messages::digest_of_user(request.user()));

  v1::ListErasuresResponse response;
  for (const messages::StoredTask& stored : page.items) {
    const v1::ErasureTask task = LEVEE_CO_TRY(wire::to_task(stored));
    const bool is_of_user = !request.has_user() || task.erasure().user_sha256() == user_sha256;
    if (!is_of_user || !is_in_requested_account(task, request)) {
      continue;
    }

    v1::Erasure& status = *response.add_erasures() = erasure_shown_to(call.principal, task);
    if (request.has_user()) {
      status.set_user(request.user());
    }
  }

  if (page.cursor) {
    response.set_cursor(*page.cursor);
  }
  co_return response;
}

EraserHandlers::EraserHandlers(Dispatcher& dispatcher, erasure::Eraser& eraser,
                               messages::Service& messages, queue::Service& queue,
                               ScrubFiles scrub_files)
    : dispatcher_(dispatcher),
      eraser_(eraser),
      messages_(messages),
      queue_(queue),
      scrub_files_(std::move(scrub_files)) {
  dispatcher.add(*this, &EraserHandlers::start);
  dispatcher.add(*this, &EraserHandlers::erase_in_channel);
  dispatcher.add(*this, &EraserHandlers::erase_jobs);
  dispatcher.add(*this, &EraserHandlers::scrub_files);
}

Task<Result<v1::Erasure>> EraserHandlers::start(const v1::StartErasureRequest& request,
                                                const Call& call) {
  messages::Subject subject = LEVEE_CO_TRY(wire::to_subject(request));

  if (cluster::Forwarder* const forwarder = dispatcher_.forwarder()) {
    const cluster::Forwarder::Request forwarded{.channel = messages::kPolicyChannel,
                                                .message = request,
                                                .was_forwarded = call.is_forwarded};
    if (const cluster::Forwarder::Answer answer = co_await forwarder->forward(forwarded)) {
      co_return wire::parse_reply<v1::Erasure>(*LEVEE_CO_TRY(*answer));
    }
  }

  // Only the queue can have such an account, and in a ring it may be on another node.
  if (request.account().contains('/')) {
    const bool has_jobs = LEVEE_CO_TRY(co_await queue_.has_account(request.account()));
    if (request.has_user() || (!has_jobs && dispatcher_.forwarder() == nullptr)) {
      co_return invalid("account {} has a slash, so no channel is in it: give it as channel",
                        quote(request.account()));
    }
  }

  v1::Erasure status = LEVEE_CO_TRY(co_await eraser_.start(std::move(subject)));
  if (request.has_user()) {
    status.set_user(request.user());
  }
  co_return status;
}

// A node that has lost the channel refuses, and the erasure then asks the next owner.
Task<Result<v1::ErasureCounts>> EraserHandlers::erase_in_channel(
    const v1::EraseInChannelRequest& request, const Call& /*call*/) {
  messages::Erase write = LEVEE_CO_TRY(wire::to_write(request));
  co_return wire::to_proto(
      LEVEE_CO_TRY(co_await messages_.erase(request.channel_id(), std::move(write))));
}

Task<Result<v1::ErasureStep>> EraserHandlers::erase_jobs(const v1::EraseJobsRequest& request,
                                                         const Call& /*call*/) {
  LEVEE_CO_TRY(check_name("account", request.account()));
  const queue::ErasedJobs erased = LEVEE_CO_TRY(co_await queue_.erase_account(request.account()));

  v1::ErasureStep step;
  step.set_is_last(erased.is_last);
  step.mutable_counts()->set_jobs(erased.jobs);
  step.mutable_counts()->set_schedules(erased.schedules);
  co_return step;
}

// The erasure is recorded for restores, so it must be one that a restore can apply.
Task<Result<v1::ErasureStep>> EraserHandlers::scrub_files(const v1::ScrubFilesRequest& request,
                                                          const Call& /*call*/) {
  LEVEE_CO_TRY(wire::to_erasure(request.erasure(), request.cutoff()));
  co_return scrub_files_(request);
}

}  // namespace levee::api
