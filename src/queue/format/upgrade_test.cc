#include "queue/format/upgrade.h"

#include <cstdio>

#include <absl/strings/escaping.h>

#include "kv/codec.h"
#include "queue/storage/keys.h"
#include "queue/testing/audit.h"
#include "queue/testing/harness.h"
#include "queue/testing/quiet_log.h"

namespace levee::queue {
namespace {

using ::testing::IsEmpty;
using Records = std::vector<kv::KeyValue>;

// The queue's records in one tier of the FoundationDB fixture. See tests/releases/README.md.
Records released_records(std::string_view tier) {
  const std::string command = fmt::format(
      "gzip -dc '{}/tests/releases/0.1.0/foundationdb-{}.txt.gz'", LEVEE_SOURCE_DIR, tier);
  // NOLINTNEXTLINE(bugprone-command-processor): the command holds no input.
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(command.c_str(), "r"), &pclose);

  std::string text;
  for (int byte = 0; (byte = std::fgetc(pipe.get())) != EOF;) {
    text.push_back(static_cast<char>(byte));
  }

  constexpr std::string_view kQueueKeys = "/q/";
  Records records;
  std::istringstream lines(text);
  for (std::string key, value; std::getline(lines, key, ' ') && std::getline(lines, value);) {
    if (key = absl::HexStringToBytes(key); key.starts_with(kQueueKeys)) {
      records.push_back({key.substr(kQueueKeys.size()), absl::HexStringToBytes(value)});
    }
  }
  return records;
}

// One database, with no service on it.
class BareDatabase {
 public:
  BareDatabase(kv::KvSite& site, const Records& records) : kv_(site.open(clock_), faults) {
    must(transact([&](kv::Transaction& transaction) {
      for (const kv::KeyValue& record : records) {
        transaction.put(record.key, record.value);
      }
    }));
  }

  Result<> transact(kv::Kv::Body body) { return run_to_end(loop_, kv_.transact(std::move(body))); }

  Result<> upgrade(UpgradeOptions options = {}) {
    return run_to_end(loop_, upgrade_records(kv_, std::move(options)));
  }

  Records records() {
    Records all;
    must(transact([&](kv::Reader& reader) { all = reader.scan_chunk(keys::all(), 1 << 30).rows; }));
    return all;
  }

  kv::FaultPlan faults;

 private:
  ManualClock clock_;
  Loop loop_;
  kv::FaultyKv kv_;
};

Records upgraded(const Records& records) {
  const auto site = kv::make_memory_site();
  BareDatabase database(*site, records);
  must(database.upgrade());
  return database.records();
}

class UpgradedQueue : public QueueHarness {
 public:
  explicit UpgradedQueue(const kv::MakeKvSite& make_site)
      : QueueHarness(upgraded_site(make_site, kDefaultName), upgraded_site(make_site, kGold)) {}

  Service& service() { return *service_; }
  Time now() const { return clock_.now(); }

 private:
  static std::unique_ptr<kv::KvSite> upgraded_site(const kv::MakeKvSite& make_site,
                                                   std::string_view tier) {
    std::unique_ptr<kv::KvSite> site = make_site();
    BareDatabase database(*site, released_records(tier));
    must(database.upgrade());

    must(database.transact([](kv::Reader& reader) {
      EXPECT_THAT(audit_problems(reader), IsEmpty());
      const auto mover = kv::load<AccountRecord>(reader, keys::account("mover"));
      EXPECT_THAT(mover.ownership, ::testing::AnyOf(Ownership::kCopyingOut, Ownership::kCopyingIn));
    }));
    return site;
  }
};

TEST_P(ReleasedQueue, OpensWholeAndFinishesItsMove) {
  UpgradedQueue queue(GetParam());
  queue.wait_until([&] { return !queue.account("mover").moving_to; });
  queue.pass(queue.find("mover", "late").enqueued_at - queue.now());

  EXPECT_EQ(queue.account("mover").tier, kGold);
  EXPECT_EQ(queue.counts("mover"), (Counts{.scheduled = 1, .ready = 39, .leased = 1}));
  EXPECT_EQ(queue.counts("acme"), (Counts{.scheduled = 1, .ready = 5, .leased = 1, .dead = 1}));

  std::int64_t scheduled = 0;
  const Page<FunctionSummary> functions = must(queue.run(queue.service().functions({})));
  for (const FunctionSummary& function : functions.items) {
    EXPECT_GE(function.counts.ready, 0) << function.id;
    scheduled += function.counts.scheduled;
  }
  EXPECT_EQ(scheduled, 2);

  EXPECT_EQ(queue.account("acme").settings, (AccountSettings{.weight = 4, .concurrency = 7}));
  EXPECT_EQ(queue.find("acme", "completed").state, JobState::kCompleted);
  EXPECT_EQ(queue.find("acme", "dead").last_error, "for good");
  EXPECT_EQ(queue.find("acme", "large").payload.bytes, '"' + std::string(100'000, 'y') + '"');
  EXPECT_THAT(queue.lease(1, {"sync"}), IsEmpty()) << "the leased job still holds its key";

  // The leases expire, and the delayed job comes due.
  queue.pass(std::chrono::days(2));
  std::ignore = queue.leftovers_and_problems();
  EXPECT_EQ(must(queue.run(queue.service().redrive({"acme"}))), 1);

  std::size_t completed = 0;
  for (std::vector<Job> jobs; !(jobs = queue.lease(5)).empty(); completed += jobs.size()) {
    queue.complete(jobs);
  }
  EXPECT_EQ(completed, 41 + 8);

  queue.pass(std::chrono::days(5));
  EXPECT_THAT(queue.leftovers_and_problems(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Memory, ReleasedQueue, ::testing::Values(kv::make_memory_site));

TEST(QueueUpgrade, EndsTheSameAfterAFaultInEveryTransaction) {
  const Records released = released_records(kDefaultName);
  const Records expected = upgraded(released);
  ASSERT_GT(released.size(), 100);

  for (const kv::Fault fault : {kv::Fault::kCrashBeforeCommit, kv::Fault::kCrashAfterCommit,
                                kv::Fault::kUnknownAndLost, kv::Fault::kUnknownAndLanded}) {
    const auto site = kv::make_memory_site();
    BareDatabase database(*site, released);

    // Each start commits one record's upgrade before the fault, unless the fault itself lands one.
    const bool lands =
        fault == kv::Fault::kCrashAfterCommit || fault == kv::Fault::kUnknownAndLanded;
    bool is_spared = false;
    database.faults.fault_of = [&](const kv::Transaction& transaction) {
      is_spared = !lands && !is_spared;
      return is_spared || transaction.writes().empty() ? kv::Fault::kNone : fault;
    };

    std::size_t faults_met = 0;
    for (; !database.upgrade({.step_bytes = 1}); ++faults_met) {
      database.faults.has_crashed = false;
    }
    EXPECT_GE(faults_met, released.size() - 1);
    EXPECT_EQ(database.records(), expected);
  }
}

TEST(QueueUpgrade, ADatabaseThatHasLostItsVersionIsNotUpgradedTwice) {
  const Records once = upgraded(released_records(kDefaultName));

  Records without_version = once;
  ASSERT_EQ(std::erase_if(without_version, [](auto& each) { return each.key == keys::format(); }),
            1);
  EXPECT_EQ(upgraded(without_version), once);

  without_version.push_back({keys::format(), "\xff"});
  EXPECT_EQ(upgraded(without_version), once);
}

TEST(QueueUpgrade, ADamagedRecordIsKeptForTheRepairAndAnEmptyDatabaseStaysEmpty) {
  const kv::KeyValue damaged{keys::job({"a", "1"}), "\xff\xff"};
  Records released = released_records(kDefaultName);
  released.push_back(damaged);

  EXPECT_THAT(upgraded(released), ::testing::Contains(damaged));
  EXPECT_THAT(upgraded({}), IsEmpty());
}

std::optional<std::string> endless_step(kv::Transaction& /*transaction*/, const std::string& cursor,
                                        std::size_t /*bytes*/) {
  if (!cursor.empty()) {
    throw kv::Abort("stopped half way");
  }
  return "m";
}

TEST_F(QueueInMemory, ANewerLeveeThatBeginsAnUpgradeStopsThisOne) {
  enqueue({job_for("a")});

  std::vector<UpgradeStep> newer_steps(upgrade_steps().begin(), upgrade_steps().end());
  newer_steps.push_back(&endless_step);
  const std::string newer = fmt::format("record format {}", newer_steps.size() + 1);

  const QuietLog quiet;
  EXPECT_THAT(run(upgrade_records(*kv_, {.steps = newer_steps})),
              FailsWith(Code::kUnavailable, "half way"));

  EXPECT_THAT(run(service_->enqueue({job_for("a")})), FailsWith(Code::kUnavailable, newer));
  EXPECT_THAT(run(upgrade_records(*kv_)), FailsWith(Code::kFailedPrecondition, newer));
}

}  // namespace
}  // namespace levee::queue
