#include "queue/testing/harness.h"

#include <thread>

#include "kv/testing/memory_kv.h"
#include "queue/directory/pairing.h"
#include "queue/testing/audit.h"

namespace levee::queue {

NewJob job_for(std::string account, std::string function, std::string key, std::string id) {
  return {.path = {std::move(account), std::string(kDefaultName), std::move(function)},
          .key = std::move(key),
          .id = std::move(id)};
}

std::vector<std::string> ids_of(const std::vector<Job>& jobs) {
  std::vector<std::string> ids;
  ids.reserve(jobs.size());
  for (const Job& job : jobs) {
    ids.push_back(job.id);
  }
  return ids;
}

QueueHarness::QueueHarness(std::unique_ptr<kv::KvSite> site, std::unique_ptr<kv::KvSite> gold_site)
    : site_(std::move(site)), gold_site_(std::move(gold_site)) {
  restart();
}

void QueueHarness::restart() {
  close();
  kv_ = std::make_unique<kv::FaultyKv>(site_->open(clock_), fault_plan_);
  if (gold_site_) {
    gold_kv_ = std::make_unique<kv::FaultyKv>(gold_site_->open(clock_), fault_plan_);
  }
  restart_service();
}

void QueueHarness::restart_service() {
  stop_service();
  fault_plan_.has_crashed = false;

  Databases databases{{std::string(kDefaultName), kv_.get()}};
  if (gold_kv_) {
    databases[kGold] = gold_kv_.get();
  }
  must(run(pair_databases(databases, ++starts_)));

  scope_ = std::make_unique<Scope>();
  service_ =
      std::make_unique<Service>(databases, options_, loop_, *scope_, clock_, metrics_, starts_);
}

void QueueHarness::stop_service() {
  if (scope_) {
    scope_->request_stop();
    loop_.run_until([this] { return scope_->is_idle(); });
  }
  service_.reset();
}

void QueueHarness::close() {
  stop_service();
  kv_.reset();
  gold_kv_.reset();
}

void QueueHarness::wait_until(const std::function<bool()>& is_done) {
  constexpr std::chrono::milliseconds kTick(1);

  for (loop_.run_until_idle(); !is_done(); loop_.run_until_idle()) {
    if (fault_plan_.calls_under_way > 0) {
      std::this_thread::sleep_for(kTick);
    } else {
      clock_.advance(kTick);
    }
  }
}

Account QueueHarness::account(const std::string& id) {
  return must(run_with_clock(service_->account(id)));
}

int QueueHarness::rounds_until_leased(const std::string& function) {
  int rounds = 1;
  while (lease(1, {function}).empty() && rounds < 100) {
    ++rounds;
  }
  return rounds;
}

ShardId QueueHarness::open_shard(const std::string& tier, const std::string& pool) {
  return must(run(service_->shards().create({tier, pool}))).record.id;
}

void QueueHarness::move(const std::string& id, ShardId to) {
  must(run_with_clock(service_->shards().move(id, to)));
  wait_until([&] { return !account(id).moving_to; });
}

void QueueHarness::pass(Duration time) {
  loop_.run_until_idle();
  clock_.advance(time);
  loop_.run_until_idle();
}

std::vector<std::string> QueueHarness::enqueue(std::vector<NewJob> jobs) {
  std::vector<std::string> ids;
  for (Result<Enqueued>& result : must(run(service_->enqueue(std::move(jobs))))) {
    ids.push_back(must(std::move(result)).id);
  }
  return ids;
}

void QueueHarness::flood(std::size_t count, const std::function<NewJob(std::size_t)>& make_job) {
  for (std::size_t made = 0; made < count;) {
    std::vector<NewJob> batch;
    batch.reserve(kMaxBatch);
    while (made < count && batch.size() < kMaxBatch) {
      batch.push_back(make_job(made++));
    }
    ASSERT_TRUE(must(run(service_->enqueue(std::move(batch)))).back());
  }
}

std::vector<Job> QueueHarness::lease(std::int64_t max_jobs, std::vector<std::string> functions) {
  return must(run(service_->lease({.functions = std::move(functions), .max_jobs = max_jobs})));
}

Job QueueHarness::lease_one() {
  return lease().at(0);
}

void QueueHarness::complete(const std::vector<Job>& jobs) {
  std::vector<Report> reports;
  reports.reserve(jobs.size());
  for (const Job& job : jobs) {
    reports.push_back({job.lease, Complete{}});
  }
  for (const Result<>& result : must(run(service_->report(std::move(reports))))) {
    must(result);
  }
}

Result<> QueueHarness::report(const Job& job, ReportAction action) {
  return must(run(service_->report({{job.lease, std::move(action)}}))).at(0);
}

Job QueueHarness::find(const std::string& account, const std::string& id) {
  return must(run(service_->job({account, id})));
}

Counts QueueHarness::counts(const std::string& account) {
  return must(run(service_->account(account))).counts;
}

void QueueHarness::set(const std::string& account, const AccountSettings& settings) {
  must(run(service_->update_account(account, replace_with(settings))));
}

void QueueHarness::set(const std::string& account, const std::string& function,
                       const FunctionSettings& settings) {
  must(run(service_->update_function(job_for(account, function).path, replace_with(settings))));
}

void QueueHarness::set_defaults(const std::string& function, const FunctionDefaults& defaults) {
  must(run(service_->update_defaults(function, replace_with(defaults))));
}

std::vector<std::string> QueueHarness::leftovers_and_problems() {
  // Runs some rounds first, so that the timers that are due have fired. Each round fires a few.
  constexpr int kRounds = 8;
  for (int round = 0; round < kRounds; ++round) {
    lease(1, {"none"});
  }

  std::vector<std::string> found;
  for (kv::Kv* const kv : {kv_.get(), gold_kv_.get()}) {
    if (kv != nullptr) {
      must(run(kv->read([&](kv::Reader& reader) {
        std::ranges::move(leftovers(reader), std::back_inserter(found));
        std::ranges::move(audit_problems(reader), std::back_inserter(found));
      })));
    }
  }
  return found;
}

std::size_t QueueHarness::cost_of(const std::function<void()>& work) {
  const std::size_t before = fault_plan_.bytes_touched;
  work();
  return fault_plan_.bytes_touched - before;
}

void PrintTo(const Counts& counts, std::ostream* out) {
  *out << fmt::format("{} scheduled, {} ready, {} leased, {} dead, {} blocked", counts.scheduled,
                      counts.ready, counts.leased, counts.dead, counts.blocked);
}

}  // namespace levee::queue
