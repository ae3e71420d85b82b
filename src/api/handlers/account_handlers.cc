#include "api/handlers/account_handlers.h"

#include "wire/account_types.h"
#include "wire/job_requests.h"
#include "wire/names.h"

namespace levee::api {
namespace {

constexpr int kDefaultBacklogLimit = 10;

v1::GetBacklogResponse describe_backlogs(const queue::Backlogs& backlogs, int limit) {
  v1::GetBacklogResponse response;
  wire::set_time(*response.mutable_counted_at(), backlogs.counted_at);
  response.set_trend_seconds(std::chrono::duration<double>(backlogs.trend_span).count());
  response.set_ready(backlogs.ready);
  response.set_accounts_with_backlog(backlogs.accounts_with_backlog);
  response.set_stuck_accounts(std::ranges::count_if(backlogs.largest, &queue::Backlog::is_stuck));

  for (const bool is_stuck : {true, false}) {
    for (const queue::Backlog& backlog : backlogs.largest) {
      if (backlog.is_stuck == is_stuck && response.backlogs_size() < limit) {
        v1::GetBacklogResponse::Entry& entry = *response.add_backlogs();
        *entry.mutable_account() = wire::to_proto(backlog.account);
        entry.set_change(backlog.change);
        entry.set_stuck(is_stuck);
      }
    }
  }
  return response;
}

template <class Request>
queue::FunctionPath function_named_in(const Request& request) {
  const std::string_view environment =
      request.has_environment() ? request.environment() : queue::kDefaultName;
  return {request.account(), std::string(environment), request.function()};
}

template <class Request>
auto edit_from(const Request& request) {
  return [&request](auto& settings) { return wire::apply_patch(request.settings(), settings); };
}

// An update creates its account. One that exists stays manageable, whatever its name.
Task<Result<>> check_account_name(queue::Service& service, const std::string& account) {
  if (!wire::is_dot_segment(account) || LEVEE_CO_TRY(co_await service.has_account(account))) {
    co_return Result<>();
  }
  co_return wire::refuse_dot_segment("account", account);
}

// Settings are stored under the name, unless the patch only removes some.
template <class Patch>
Result<> check_settings_name(std::string_view field, std::string_view name, Patch patch) {
  patch.clear_clear();
  return patch.ByteSizeLong() == 0 ? Result<>() : wire::refuse_dot_segment(field, name);
}

template <class Response, class Found>
Task<Result<Response>> respond_with(Task<Result<Found>> reading) {
  co_return wire::to_proto(LEVEE_CO_TRY(co_await std::move(reading)));
}

// Answers an update with the settings that are in force after it.
template <class Response, class Found>
Task<Result<Response>> respond_after_update(Task<Result<>> updating, Task<Result<Found>> reading) {
  LEVEE_CO_TRY(co_await std::move(updating));

  const Result<Found> found = co_await std::move(reading);
  if (!found) {
    co_return fail(Code::kUnknown, "the change was made, but then {}", found.error().message);
  }
  co_return wire::to_proto(*found);
}

}  // namespace

AccountHandlers::AccountHandlers(Dispatcher& dispatcher, queue::Service& service)
    : service_(service) {
  dispatcher.add(*this, &AccountHandlers::list);
  dispatcher.add(*this, &AccountHandlers::get_backlog);
  dispatcher.add(*this, &AccountHandlers::get_account);
  dispatcher.add(*this, &AccountHandlers::update_account);
  dispatcher.add(*this, &AccountHandlers::move_account);
  dispatcher.add(*this, &AccountHandlers::get_environment);
  dispatcher.add(*this, &AccountHandlers::update_environment);
  dispatcher.add(*this, &AccountHandlers::get_function);
  dispatcher.add(*this, &AccountHandlers::update_function);
  dispatcher.add(*this, &AccountHandlers::list_functions);
  dispatcher.add(*this, &AccountHandlers::get_defaults);
  dispatcher.add(*this, &AccountHandlers::update_defaults);
}

Task<Result<v1::ListAccountsResponse>> AccountHandlers::list(const v1::ListAccountsRequest& request,
                                                             const Call& /*call*/) {
  queue::AccountQuery query{
      .only_with_dead_jobs = request.has() == v1::ListAccountsRequest::HAS_DEAD,
      .only_paused = request.paused(),
      .search = request.search(),
      .page = {.cursor = request.cursor()},
  };
  if (request.has_limit()) {
    query.page.limit = request.limit();
  }
  const bool is_ranked = request.order() == v1::ListAccountsRequest::ORDER_BACKLOG;

  queue::Page<queue::Account> page;
  if (!request.has_account()) {
    page = LEVEE_CO_TRY(
        co_await (is_ranked ? service_.accounts_by_backlog(query) : service_.accounts(query)));
  } else if (queue::Account only = LEVEE_CO_TRY(co_await service_.account(request.account()));
             query.matches_id(only.id) && query.matches(only)) {
    page.items.push_back(std::move(only));
  }

  v1::ListAccountsResponse response;
  for (const queue::Account& account : page.items) {
    *response.add_accounts() = wire::to_proto(account);
  }
  if (!page.cursor.empty()) {
    response.set_cursor(page.cursor);
  }
  co_return response;
}

Task<Result<v1::GetBacklogResponse>> AccountHandlers::get_backlog(
    const v1::GetBacklogRequest& request, const Call& /*call*/) {
  const int limit = request.has_limit() ? request.limit() : kDefaultBacklogLimit;
  LEVEE_CO_TRY(check_range("limit", limit, 1, queue::kMaxBatch));

  const auto backlogs = LEVEE_CO_TRY(co_await service_.backlogs());
  co_return describe_backlogs(*backlogs, limit);
}

Task<Result<v1::Account>> AccountHandlers::get_account(const v1::GetAccountRequest& request,
                                                       const Call& /*call*/) {
  return respond_with<v1::Account>(service_.account(request.account()));
}

Task<Result<v1::Account>> AccountHandlers::update_account(const v1::UpdateAccountRequest& request,
                                                          const Call& /*call*/) {
  LEVEE_CO_TRY(co_await check_account_name(service_, request.account()));
  co_return co_await respond_after_update<v1::Account>(
      service_.update_account(request.account(), edit_from(request),
                              wire::tier_in(request.settings())),
      service_.account(request.account()));
}

Task<Result<v1::Account>> AccountHandlers::move_account(const v1::MoveAccountRequest& request,
                                                        const Call& /*call*/) {
  if (!request.has_shard()) {
    co_return invalid("shard is required: the ID of the shard to move to");
  }
  LEVEE_CO_TRY(co_await check_account_name(service_, request.account()));
  co_return co_await respond_after_update<v1::Account>(
      service_.shards().move(request.account(), request.shard()),
      service_.account(request.account()));
}

Task<Result<v1::EnvironmentSettings>> AccountHandlers::get_environment(
    const v1::GetEnvironmentRequest& request, const Call& /*call*/) {
  return respond_with<v1::EnvironmentSettings>(
      service_.environment(request.account(), request.environment()));
}

Task<Result<v1::EnvironmentSettings>> AccountHandlers::update_environment(
    const v1::UpdateEnvironmentRequest& request, const Call& /*call*/) {
  LEVEE_CO_TRY(co_await check_account_name(service_, request.account()));
  LEVEE_CO_TRY(check_settings_name("environment", request.environment(), request.settings()));
  co_return co_await respond_after_update<v1::EnvironmentSettings>(
      service_.update_environment(request.account(), request.environment(), edit_from(request)),
      service_.environment(request.account(), request.environment()));
}

Task<Result<v1::FunctionSettings>> AccountHandlers::get_function(
    const v1::GetFunctionRequest& request, const Call& /*call*/) {
  return respond_with<v1::FunctionSettings>(service_.function(function_named_in(request)));
}

Task<Result<v1::FunctionSettings>> AccountHandlers::update_function(
    const v1::UpdateFunctionRequest& request, const Call& /*call*/) {
  const queue::FunctionPath path = function_named_in(request);
  LEVEE_CO_TRY(co_await check_account_name(service_, path.account));
  LEVEE_CO_TRY(check_settings_name("environment", path.environment, request.settings()));
  LEVEE_CO_TRY(check_settings_name("function", path.function, request.settings()));
  co_return co_await respond_after_update<v1::FunctionSettings>(
      service_.update_function(path, edit_from(request)), service_.function(path));
}

Task<Result<v1::ListFunctionsResponse>> AccountHandlers::list_functions(
    const v1::ListFunctionsRequest& request, const Call& /*call*/) {
  if (request.has_account()) {
    LEVEE_CO_TRY(check_name("account", request.account()));
  }
  queue::FunctionQuery query{.account = request.account(), .page = wire::to_page_request(request)};
  const auto page = LEVEE_CO_TRY(co_await service_.functions(std::move(query)));

  v1::ListFunctionsResponse response;
  for (const queue::FunctionSummary& function : page.items) {
    *response.add_functions() = wire::to_proto(function);
  }
  if (!page.cursor.empty()) {
    response.set_cursor(page.cursor);
  }
  co_return response;
}

Task<Result<v1::FunctionDefaults>> AccountHandlers::get_defaults(
    const v1::GetFunctionDefaultsRequest& request, const Call& /*call*/) {
  return respond_with<v1::FunctionDefaults>(service_.defaults(request.function()));
}

Task<Result<v1::FunctionDefaults>> AccountHandlers::update_defaults(
    const v1::UpdateFunctionDefaultsRequest& request, const Call& /*call*/) {
  LEVEE_CO_TRY(check_settings_name("function", request.function(), request.settings()));
  co_return co_await respond_after_update<v1::FunctionDefaults>(
      service_.update_defaults(request.function(), edit_from(request)),
      service_.defaults(request.function()));
}

}  // namespace levee::api
