#pragma once

#include <functional>

#include "api/dispatcher.h"
#include "cluster/membership.h"
#include "migration/coordinator.h"

namespace levee::api {

// The operations of migration.proto. Each runs on the coordinating node, and returns the status.
class MigrationHandlers {
 public:
  // Checks a store's URL, and returns it in the form that is recorded.
  using ResolveUrl = std::function<Result<std::string>(const std::string& url)>;

  MigrationHandlers(Dispatcher& dispatcher, migration::Coordinator& coordinator,
                    Loop& coordinator_loop, cluster::Membership& membership,
                    ResolveUrl resolve_url);

 private:
  using Status = Task<Result<v1::MigrationStatus>>;

  // What to do if the coordinator is another node, and is down.
  enum class IfAbsent { kRefuse, kReport, kTakeOver };

  Status get(const v1::GetMigrationRequest& request, const Call& call);
  Status start(const v1::StartMigrationRequest& request, const Call& call);
  Status resume(const v1::ResumeMigrationRequest& request, const Call& call);
  Status verify(const v1::VerifyMigrationRequest& request, const Call& call);
  Status cut_over(const v1::CutOverMigrationRequest& request, const Call& call);
  Status roll_back(const v1::RollBackMigrationRequest& request, const Call& call);
  Status finish(const v1::FinishMigrationRequest& request, const Call& call);
  Status abort(const v1::AbortMigrationRequest& request, const Call& call);

  // Runs `command` if this node is the coordinator, and otherwise forwards the request.
  Status run_on_coordinator(const wire::Proto& request, const Call& call, Task<Result<>> command,
                            IfAbsent if_absent = IfAbsent::kRefuse);
  Task<Result<>> start_to(const v1::StartMigrationRequest& request);

  migration::Coordinator& coordinator_;
  Loop& loop_;
  cluster::Membership& membership_;
  ResolveUrl resolve_url_;
};

}  // namespace levee::api
