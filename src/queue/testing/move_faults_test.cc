#include <mutex>

#include "kv/codec.h"
#include "queue/storage/keys.h"
#include "queue/testing/audit.h"
#include "queue/testing/harness.h"
#include "queue/testing/quiet_log.h"

// One move after another, under load. The first meets a fault at the first step of a phase, the
// second at the second, and so on until one has too few steps in that phase. Then comes the next.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;

constexpr int kBacklogJobs = 12;
constexpr int kJobsDuringMove = 6;
constexpr std::int64_t kTenantLimit = 3;
constexpr Duration kLongLease = 1h;

// An account's producer and worker, and what they have been told.
class Tenant {
 public:
  explicit Tenant(std::string name) : name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  std::int64_t failures() const { return failures_; }

  // One that isn't acknowledged is sent again by the next call.
  Task<bool> enqueue(Service& service) {
    const std::string id = fmt::format("{:03}", acknowledged_);
    const auto results = co_await service.enqueue({job_for(name_, name_, "", id)});
    const bool has_worked = note(results && results->at(0));
    acknowledged_ += has_worked ? 1 : 0;
    co_return has_worked;
  }

  // Completes the oldest job that it holds, and takes as many as it can get.
  Task<bool> work(Service& service) {
    if (!held_.empty()) {
      const auto results = co_await service.report({{held_.front().lease, Complete{}}});
      if (!note(results.has_value())) {
        co_return false;
      }
      EXPECT_TRUE(results->at(0)) << results->at(0).error().message;
      completed_.insert(held_.front().id);
      held_.pop_front();
    }

    const auto jobs = co_await service.lease({{name_}, kTenantLimit + 1, kLongLease});
    for (const Job& job : jobs.value_or(std::vector<Job>())) {
      EXPECT_FALSE(completed_.contains(job.id)) << job.id << " came after it was completed";
      EXPECT_EQ(std::ranges::count(held_, job.id, &Job::id), 0) << job.id << " is leased twice";
      held_.push_back(job);
    }
    EXPECT_LE(std::ssize(held_), kTenantLimit);
    co_return note(jobs.has_value());
  }

  // Until a call fails.
  Task<bool> keep_busy(Service& service) {
    while (acknowledged_ < kBacklogJobs + kJobsDuringMove) {
      if (!co_await enqueue(service) || !co_await work(service)) {
        co_return false;
      }
    }
    co_return true;
  }

  // Until it gets no more jobs.
  Task<bool> drain(Service& service) {
    do {
      if (!co_await work(service)) {
        co_return false;
      }
    } while (!held_.empty());
    co_return true;
  }

  bool has_completed_all() const { return std::ssize(completed_) == acknowledged_; }

 private:
  bool note(bool has_worked) {
    failures_ += has_worked ? 0 : 1;
    return has_worked;
  }

  const std::string name_;
  int acknowledged_ = 0;
  std::int64_t failures_ = 0;
  std::deque<Job> held_;
  std::set<std::string> completed_;
};

// The ownership that a step writes, or none for the steps in the directory.
using Phase = std::optional<Ownership>;

const std::set<Phase> kEveryPhase = {std::nullopt,       Ownership::kAbsent,
                                     Ownership::kOwned,  Ownership::kCopyingOut,
                                     Ownership::kFrozen, Ownership::kCopyingIn};

bool is_step_of(const kv::Transaction::Writes& writes, const std::string& account, Phase phase) {
  if (!phase) {
    return writes.contains(keys::move(account));
  }

  const auto record = writes.find(keys::account(account));
  return record != writes.end() &&
         phase == (record->second
                       ? kv::decode<AccountRecord>(record->first, *record->second).ownership
                       : Ownership::kAbsent);
}

// Injects a fault at one step of one account's move. The engines' threads share it.
class FaultTrigger {
 public:
  void arm(const std::string& account, Phase phase, int step, kv::Fault fault) {
    const std::scoped_lock lock(mutex_);
    account_ = account;
    phase_ = phase;
    steps_left_ = step;
    fault_ = fault;
  }

  kv::Fault fault_of(const kv::Transaction& transaction) {
    const std::scoped_lock lock(mutex_);
    const bool is_due = is_step_of(transaction.writes(), account_, phase_) && steps_left_-- == 0;
    return is_due ? fault_ : kv::Fault::kNone;
  }

  // Returns whether the fault was injected.
  bool disarm() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(steps_left_, -1) < 0;
  }

 private:
  std::mutex mutex_;
  std::string account_;
  Phase phase_;
  int steps_left_ = -1;
  kv::Fault fault_ = kv::Fault::kNone;
};

// A queue of its own, in which every move meets the same kind of fault.
class InterruptedMoves : public QueueHarness {
 public:
  InterruptedMoves(const kv::MakeKvSite& make_site, kv::Fault fault)
      : QueueHarness(make_site(), make_site()), fault_(fault) {
    stop_service();
    fault_plan_.fault_of = [this](const kv::Transaction& transaction) {
      return trigger_.fault_of(transaction);
    };
    options_.move_step_bytes = 200;
    restart_service();
  }
  InterruptedMoves(const InterruptedMoves&) = delete;
  ~InterruptedMoves() { stop_service(); }

  // Returns the phases in which a move was interrupted.
  std::set<Phase> interrupt_every_step(ShardId from, ShardId to) {
    std::set<Phase> interrupted;
    for (const Phase phase : kEveryPhase) {
      for (int step = 0; !::testing::Test::HasFailure(); ++step) {
        SCOPED_TRACE(fmt::format("fault {} at step {} of phase {}", std::to_underlying(fault_),
                                 step, ::testing::PrintToString(phase)));
        if (!interrupt(phase, step, from, to)) {
          break;
        }
        interrupted.insert(phase);
      }
    }
    return interrupted;
  }

 private:
  // Returns false if the move had too few steps.
  bool interrupt(Phase phase, int step, ShardId from, ShardId to) {
    Tenant tenant(fmt::format("tenant-{:03}", tenants_++));
    const std::string& name = tenant.name();

    // This also fills the service's cache with the tier that the account is about to leave.
    move(name, from);
    set(name, {.concurrency = kTenantLimit});
    for (int count = 0; count < kBacklogJobs; ++count) {
      EXPECT_TRUE(run(tenant.enqueue(*service_)));
    }
    EXPECT_TRUE(run(tenant.work(*service_)));

    trigger_.arm(name, phase, step, fault_);
    move_under_load(tenant, to);
    const bool was_interrupted = trigger_.disarm();
    EXPECT_LE(tenant.failures(), was_interrupted ? 1 : 0);

    // A lease whose reply was lost has to expire.
    EXPECT_TRUE(run_with_clock(tenant.drain(*service_)));
    pass(kLongLease);
    EXPECT_TRUE(run_with_clock(tenant.drain(*service_)));
    EXPECT_TRUE(tenant.has_completed_all());

    check_end(name, from, to);
    return was_interrupted;
  }

  void move_under_load(Tenant& tenant, ShardId to) {
    while (!run_with_clock(service_->shards().move(tenant.name(), to))) {
      recover();
    }
    while (!run_with_clock(tenant.keep_busy(*service_))) {
      recover();
    }

    wait_until([&] {
      recover();
      const Result<Account> found = run_with_clock(service_->account(tenant.name()));
      return found && !found->moving_to;
    });
  }

  void recover() {
    if (fault_plan_.has_crashed) {
      restart_service();
    }
    pass(20ms);
  }

  void check_end(const std::string& name, ShardId from, ShardId to) {
    EXPECT_EQ(account(name).shard, to);
    EXPECT_EQ(account(name).counts, Counts());

    if (from == kGoldShard || to == kGoldShard) {
      kv::Kv& source = from == kGoldShard ? *gold_kv_ : *kv_;
      must(run(source.read(
          [&](kv::Reader& reader) { EXPECT_THAT(traces_of(reader, name), IsEmpty()); })));
    }

    pass(kIdRetention);
    wait_until(
        [&, tries = 0]() mutable { return leftovers_and_problems().empty() || ++tries == 100; });
    EXPECT_THAT(leftovers_and_problems(), IsEmpty());
  }

  const QuietLog quiet_;
  const kv::Fault fault_;
  FaultTrigger trigger_;
  int tenants_ = 0;
};

TEST_P(QueueMoves, AMoveToAnotherDatabaseSurvivesACrashAtEveryStep) {
  for (const kv::Fault crash : {kv::Fault::kCrashBeforeCommit, kv::Fault::kCrashAfterCommit}) {
    EXPECT_EQ(InterruptedMoves(GetParam(), crash).interrupt_every_step(kDefaultShard, kGoldShard),
              kEveryPhase);
  }
}

TEST_P(QueueMoves, AMoveBackSurvivesAnUnknownCommitAtEveryStep) {
  for (const kv::Fault unknown : {kv::Fault::kUnknownAndLost, kv::Fault::kUnknownAndLanded}) {
    EXPECT_EQ(InterruptedMoves(GetParam(), unknown).interrupt_every_step(kGoldShard, kDefaultShard),
              kEveryPhase);
  }
}

TEST_P(QueueMoves, AMoveInsideOneDatabaseSurvivesEveryFaultAtEveryStep) {
  for (const kv::Fault fault : {kv::Fault::kCrashBeforeCommit, kv::Fault::kCrashAfterCommit,
                                kv::Fault::kUnknownAndLost, kv::Fault::kUnknownAndLanded}) {
    InterruptedMoves queue(GetParam(), fault);
    EXPECT_EQ(queue.interrupt_every_step(kDefaultShard, queue.open_shard("default")),
              (std::set<Phase>{std::nullopt, Ownership::kOwned}));
  }
}

}  // namespace
}  // namespace levee::queue
