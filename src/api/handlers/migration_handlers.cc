#include "api/handlers/migration_handlers.h"

#include "cluster/forwarder.h"

namespace levee::api {
namespace {

Task<Result<>> no_command() {
  co_return Result<>();
}

Task<Result<v1::MigrationStatus>> ask_member(client::GrpcClient& member,
                                             const wire::Proto& request) {
  const client::GrpcClient::CallOptions options{
      .metadata = {{cluster::kForwardedKey, cluster::kForwardedForProtobuf}}};

  v1::MigrationStatus status;
  if (!status.ParseFromString(LEVEE_CO_TRY((co_await member.send(request, options)).reply))) {
    co_return fail(Code::kUnknown, "the coordinator's reply is malformed");
  }
  co_return status;
}

}  // namespace

MigrationHandlers::MigrationHandlers(Dispatcher& dispatcher, migration::Coordinator& coordinator,
                                     Loop& coordinator_loop, cluster::Membership& membership,
                                     ResolveUrl resolve_url)
    : coordinator_(coordinator),
      loop_(coordinator_loop),
      membership_(membership),
      resolve_url_(std::move(resolve_url)) {
  dispatcher.add(*this, &MigrationHandlers::get);
  dispatcher.add(*this, &MigrationHandlers::start);
  dispatcher.add(*this, &MigrationHandlers::resume);
  dispatcher.add(*this, &MigrationHandlers::verify);
  dispatcher.add(*this, &MigrationHandlers::cut_over);
  dispatcher.add(*this, &MigrationHandlers::roll_back);
  dispatcher.add(*this, &MigrationHandlers::finish);
  dispatcher.add(*this, &MigrationHandlers::abort);
}

auto MigrationHandlers::run_on_coordinator(const wire::Proto& request, const Call& call,
                                           Task<Result<>> command, IfAbsent if_absent) -> Status {
  // A coordinator is identified by its node ID, so this node needs one first.
  if (if_absent != IfAbsent::kReport && !membership_.node_id()) {
    LEVEE_CO_TRY(co_await membership_.refresh());
  }

  std::optional<std::string> absence;
  if (const std::optional<int> other = LEVEE_CO_TRY(co_await coordinator_.other_in_charge())) {
    const std::shared_ptr<const cluster::View> view = membership_.view();
    for (const cluster::Member& member : view->members) {
      if (member.node_id == other && member.is_up() && !member.is_this_node && !call.is_forwarded) {
        co_return co_await ask_member(*member.client, request);
      }
    }

    absence = fmt::format(
        "node {} coordinates, and is down or not in this ring: start it, or take "
        "over with `levee migrate resume`",
        *other);
    if (if_absent == IfAbsent::kRefuse) {
      co_return fail(Code::kUnavailable, "{}", *absence);
    }
  }

  LEVEE_CO_TRY(co_await run_on(loop_, std::move(command)));
  Result<v1::MigrationStatus> status = co_await run_on(loop_, coordinator_.status());
  if (!status && if_absent != IfAbsent::kReport) {
    co_return fail(Code::kUnknown, "the command was carried out, but then {}",
                   status.error().message);
  }
  if (status && absence && if_absent == IfAbsent::kReport) {
    status->set_problem(*absence);
  }
  co_return status;
}

Task<Result<>> MigrationHandlers::start_to(const v1::StartMigrationRequest& request) {
  co_return co_await coordinator_.start(LEVEE_CO_TRY(resolve_url_(request.to())), request.pace());
}

auto MigrationHandlers::get(const v1::GetMigrationRequest& request, const Call& call) -> Status {
  return run_on_coordinator(request, call, no_command(), IfAbsent::kReport);
}

auto MigrationHandlers::start(const v1::StartMigrationRequest& request, const Call& call)
    -> Status {
  return run_on_coordinator(request, call, start_to(request));
}

auto MigrationHandlers::resume(const v1::ResumeMigrationRequest& request, const Call& call)
    -> Status {
  return run_on_coordinator(request, call, coordinator_.resume(request.pace()),
                            IfAbsent::kTakeOver);
}

auto MigrationHandlers::verify(const v1::VerifyMigrationRequest& request, const Call& call)
    -> Status {
  return run_on_coordinator(request, call, coordinator_.verify(request.repair()));
}

auto MigrationHandlers::cut_over(const v1::CutOverMigrationRequest& request, const Call& call)
    -> Status {
  return run_on_coordinator(request, call, coordinator_.cut_over());
}

auto MigrationHandlers::roll_back(const v1::RollBackMigrationRequest& request, const Call& call)
    -> Status {
  return run_on_coordinator(request, call, coordinator_.roll_back());
}

auto MigrationHandlers::finish(const v1::FinishMigrationRequest& request, const Call& call)
    -> Status {
  return run_on_coordinator(request, call, coordinator_.finish());
}

auto MigrationHandlers::abort(const v1::AbortMigrationRequest& request, const Call& call)
    -> Status {
  return run_on_coordinator(request, call, coordinator_.abort());
}

}  // namespace levee::api
