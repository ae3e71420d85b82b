#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/loop.h"
#include "base/metrics.h"
#include "base/scope.h"
#include "queue/erased.h"
#include "queue/job.h"
#include "queue/operations/backlogs.h"
#include "queue/operations/inspection.h"
#include "queue/options.h"
#include "queue/peers.h"
#include "queue/schedule.h"
#include "queue/settings.h"
#include "queue/shards/shard_admin.h"

namespace levee::queue {

// The job queue, over a database for each tier. Any loop may call it, and several services, in as
// many processes, may share the databases. Whatever a call has acknowledged is durable.
//
// A batch is checked as a whole and then applied in order, with one result for each item.
class Service {
 public:
  // Starts work in `scope`, which must stop before the service is destroyed. The seed must differ
  // between services, and between runs. The databases must have been paired.
  Service(const Databases& databases, const Options& options, Loop& home, Scope& scope,
          Clock& clock, Metrics& metrics, std::uint64_t seed);
  ~Service();

  ShardAdmin& shards();

  // Lets it share the scheduling of shared tiers with their other servers, which reach it at
  // `own_address`. Until then it schedules every shard itself. Call it at most once, from any
  // thread, when the server listens. `peers` must last until the scope has stopped.
  void join(Peers& peers, std::string own_address);

  // Gives its shards to the other servers before a clean stop. It returns within a few seconds,
  // even if a database is down.
  Task<> leave();

  // Answers what another server has sent through its Peers. After an error nothing was done.
  Task<Result<std::string>> answer_peer(std::string request, std::stop_token stop);

  Task<Result<std::vector<Result<Enqueued>>>> enqueue(std::vector<NewJob> jobs);

  // Waits up to `request.wait` for a job. After `stop` it returns no jobs, and releases any that it
  // had leased.
  Task<Result<std::vector<Job>>> lease(LeaseRequest request, std::stop_token stop = {});

  // The same for a worker that serves one account, whatever `request.pool` is.
  Task<Result<std::vector<Job>>> lease_from(std::string account, LeaseRequest request,
                                            std::stop_token stop = {});

  Task<Result<std::vector<Result<>>>> report(std::vector<Report> reports);
  Task<Result<Job>> cancel(JobName name);
  Task<Result<Job>> edit(JobName name, JobEdit edit);

  // Returns how many jobs it cancelled, once it has cancelled them all. It gives up at a stop.
  Task<Result<std::int64_t>> cancel_many(CancelRequest request, std::stop_token stop = {});
  Task<Result<CancelPreview>> preview_cancel(CancelRequest request, std::stop_token stop = {});

  Task<Result<Schedule>> put_schedule(ScheduleName name, ScheduleSettings settings);
  Task<Result<>> delete_schedule(ScheduleName name);
  Task<Result<Schedule>> schedule(ScheduleName name, std::optional<Time> from = std::nullopt);
  Task<Result<Page<Schedule>>> schedules(ScheduleQuery query);

  // Returns how many jobs it revived.
  Task<Result<std::int64_t>> redrive(RedriveRequest request);
  Task<Result<RedrivePreview>> preview_redrive(RedriveRequest request);

  // Removes a bounded part of the account's jobs, results, schedules and settings, and at last the
  // account itself. Call it until a step is the last. Meanwhile the account gives out no jobs and
  // refuses new ones, and its leases are lost. Afterwards its name is free for a new account.
  Task<Result<ErasedJobs>> erase_account(std::string id);

  // These merge one queue into another. `send_everything` passes its jobs and settings to `send` in
  // batches, removes each batch that was accepted, and returns how many jobs and settings it sent.
  // The other queue's `merge` accepts a batch. Nothing may lease from the sender meanwhile.
  using SendBatch = std::function<Task<Result<>>(std::string batch)>;
  Task<Result<std::int64_t>> send_everything(SendBatch send, std::stop_token stop);
  Task<Result<>> merge(std::string_view batch);

  // Returns the job once it has ended or died, or as it is after `wait` or a stop.
  Task<Result<Job>> wait_for(JobName name, Duration wait, std::stop_token stop = {});

  Task<Result<Job>> job(JobName name);
  Task<Result<Page<Job>>> jobs(JobQuery query);
  Task<Result<Account>> account(std::string id);
  Task<Result<bool>> has_account(std::string id);
  Task<Result<Page<Account>>> accounts(AccountQuery query);
  Task<Result<Page<FunctionSummary>>> functions(FunctionQuery query);

  // These come from the latest count of all accounts, which may be some seconds old.
  Task<Result<std::shared_ptr<const Backlogs>>> backlogs();
  Task<Result<Page<Account>>> accounts_by_backlog(AccountQuery query);

  Task<Result<EnvironmentSettings>> environment(std::string account, std::string environment);
  Task<Result<FunctionSettings>> function(FunctionPath path);  // Those in force, with defaults.
  Task<Result<FunctionDefaults>> defaults(std::string function);

  // A change holds for every lease that is granted after it returns. A new tier begins a move.
  Task<Result<>> update_account(std::string id, Edit<AccountSettings> edit,
                                std::optional<std::string> tier = std::nullopt);
  Task<Result<>> update_environment(std::string account, std::string environment,
                                    Edit<EnvironmentSettings> edit);
  Task<Result<>> update_function(FunctionPath path, Edit<FunctionSettings> edit);
  Task<Result<>> update_defaults(std::string function, Edit<FunctionDefaults> edit);

 private:
  struct Parts;

  Task<> release_unsent(std::vector<Job> jobs);

  Loop& home_;
  Clock& clock_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace levee::queue
