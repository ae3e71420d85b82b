#include "queue/testing/harness.h"

#include "queue/testing/audit.h"
#include "queue/testing/memory_kv.h"

namespace levee::queue {
namespace {

class MemorySite final : public KvSite {
 public:
  std::unique_ptr<Kv> open(Clock& clock) override {
    return std::make_unique<MemoryKv>(database_, clock);
  }

 private:
  MemoryDatabase database_;
};

// Adds each transaction's footprint to a total.
class MeteredKv final : public Kv {
 public:
  MeteredKv(std::unique_ptr<Kv> inner, std::size_t& total)
      : inner_(std::move(inner)), total_(total) {}

  Task<Result<>> transact(Body body) override {
    std::size_t footprint = 0;
    const Result<> result = co_await inner_->transact([&](Transaction& transaction) {
      body(transaction);
      footprint += transaction.footprint();
    });
    total_ += footprint;
    co_return result;
  }

  Task<Result<>> read(Query query) override { return inner_->read(std::move(query)); }
  bool is_shared() const override { return inner_->is_shared(); }

  Task<> watch(std::string key, Value seen, std::stop_token stop) override {
    return inner_->watch(std::move(key), std::move(seen), std::move(stop));
  }

 private:
  std::unique_ptr<Kv> inner_;
  std::size_t& total_;
};

}  // namespace

std::unique_ptr<KvSite> make_memory_site() {
  return std::make_unique<MemorySite>();
}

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

QueueHarness::QueueHarness(std::unique_ptr<KvSite> site) : site_(std::move(site)) {
  restart();
}

void QueueHarness::restart() {
  close();
  kv_ = std::make_unique<MeteredKv>(site_->open(clock_), footprint_);
  scope_ = std::make_unique<Scope>();
  service_ = std::make_unique<Service>(*kv_, loop_, *scope_, clock_, metrics_, ++starts_);
}

void QueueHarness::close() {
  if (scope_) {
    scope_->request_stop();
    loop_.run_until([this] { return scope_->is_idle(); });
  }
  service_.reset();
  kv_.reset();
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

Result<> QueueHarness::report(const Job& job, decltype(Report::verdict) verdict) {
  return must(run(service_->report({{job.lease, std::move(verdict)}}))).at(0);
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

std::vector<std::string> QueueHarness::debris() {
  // A round of its own, so that the timers that are due have fired.
  lease(1, {"none"});

  std::vector<std::string> found;
  must(run(kv_->read([&](Reader& reader) {
    found = leftovers(reader);
    std::ranges::move(miscounts(reader), std::back_inserter(found));
  })));
  return found;
}

std::size_t QueueHarness::cost_of(const std::function<void()>& work) {
  const std::size_t before = footprint_;
  work();
  return footprint_ - before;
}

void PrintTo(const Counts& counts, std::ostream* out) {
  *out << fmt::format("{} scheduled, {} ready, {} leased, {} dead", counts.scheduled, counts.ready,
                      counts.leased, counts.dead);
}

}  // namespace levee::queue
