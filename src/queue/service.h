#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/loop.h"
#include "base/metrics.h"
#include "base/scope.h"
#include "queue/inspection.h"
#include "queue/job.h"
#include "queue/kv.h"
#include "queue/settings.h"

namespace levee::queue {

class Books;
class Shard;

struct RedriveRequest {
  std::string account;
  std::vector<std::string> ids;  // Empty for every dead job that the filter matches.
  JobFilter filter;
};

// Changes some settings, or refuses to. It runs inside a transaction, perhaps more than once.
template <class Settings>
using Edit = std::function<Result<>(Settings&)>;

// The job queue over one database. Any loop may call it, and several services, in as many
// processes, may share a database. Whatever a call has acknowledged is durable.
//
// A batch is checked as a whole and then applied in order, with one result for each item.
class Service {
 public:
  // Starts work in `scope`, which must stop before the service is destroyed. The seed must differ
  // between services, and between runs.
  Service(Kv& kv, Loop& home, Scope& scope, Clock& clock, Metrics& metrics, std::uint64_t seed);
  ~Service();

  Task<Result<std::vector<Result<Enqueued>>>> enqueue(std::vector<NewJob> jobs);

  // Waits up to `request.wait` for a job. After `stop` it returns none, and keeps none.
  Task<Result<std::vector<Job>>> lease(LeaseRequest request, std::stop_token stop = {});

  Task<Result<std::vector<Result<>>>> report(std::vector<Report> reports);
  Task<Result<Job>> cancel(JobName name);

  // Returns how many jobs it revived.
  Task<Result<std::int64_t>> redrive(RedriveRequest request);

  Task<Result<Job>> job(JobName name);
  Task<Result<Page<Job>>> jobs(JobQuery query);
  Task<Result<Account>> account(std::string id);
  Task<Result<Page<Account>>> accounts(AccountQuery query);

  Task<Result<EnvironmentSettings>> environment(std::string account, std::string environment);
  Task<Result<FunctionSettings>> function(FunctionPath path);  // Those in force, with defaults.
  Task<Result<FunctionDefaults>> defaults(std::string function);

  // A change holds for every lease that is granted after it returns.
  Task<Result<>> update_account(std::string id, Edit<AccountSettings> edit);
  Task<Result<>> update_environment(std::string account, std::string environment,
                                    Edit<EnvironmentSettings> edit);
  Task<Result<>> update_function(FunctionPath path, Edit<FunctionSettings> edit);
  Task<Result<>> update_defaults(std::string function, Edit<FunctionDefaults> edit);

 private:
  template <class T>
  Task<Result<T>> write(std::function<Result<T>(Books&)> step);

  template <class T>
  Task<Result<T>> read(std::function<Result<T>(Reader&)> query);

  template <class Item, class Outcome>
  Task<Result<std::vector<Outcome>>> write_batch(
      std::span<const Item> items, std::vector<Outcome> (*apply)(Books&, std::span<const Item>));

  Task<Result<std::vector<Job>>> poll(LeaseRequest request, std::stop_token stop);
  Task<> give_back(std::vector<Job> jobs);

  Kv& kv_;
  Loop& home_;
  Clock& clock_;
  std::unique_ptr<Shard> shard_;
};

}  // namespace levee::queue
