// A node crashes at each step from a message's write to the settling of its jobs. After a restart,
// each write that is in the store has had its jobs run once, and no other job has run.

#include "base/testing/support.h"
#include "migration/migrator.h"
#include "outbox/jobs.h"
#include "outbox/relay.h"
#include "outbox/testing/fast_clock.h"
#include "queue/directory/pairing.h"
#include "queue/testing/quiet_log.h"
#include "server/testing/crashing.h"
#include "stores/old_stores.h"

namespace levee::server {
namespace {

using namespace std::chrono_literals;
using messages::MessageId;
using outbox::FastClock;

enum class StoreKind { kEmbedded, kShared, kMigrating };

// Each start of the node is a new owner of every channel.
class SoleOwner final : public messages::ChannelOwnership {
 public:
  explicit SoleOwner(int term) : term_(term) {}

  bool is_shared() const override { return true; }
  Task<Result<messages::WritePermitPtr>> acquire(std::string_view /*channel*/) override {
    co_return std::make_shared<const messages::WritePermit>(
        messages::WritePermit{.node_id = term_ % 2, .term = term_});
  }
  Task<Result<bool>> has_owned_since(const messages::WritePermit& /*permit*/,
                                     std::string_view /*channel*/) override {
    co_return true;
  }
  void abandon(messages::WritePermitPtr /*permit*/) override {}
  std::vector<messages::InDoubtPeriod> in_doubt_periods_at(Time /*cursor*/) const override {
    return {};
  }

 private:
  const int term_;
};

std::string jobs_for(const std::string& function) {
  return outbox::encode_jobs(
      {{.path = {"a", "default", function}}, {.path = {"b", "default", function}, .key = "k"}});
}

// A job that has run: its account, its function and its message.
std::string describe_run(std::string_view account, std::string_view function, MessageId id) {
  return fmt::format("{} {} {}", account, function, number(id));
}

class OutboxCrashes : public ::testing::TestWithParam<StoreKind> {
 protected:
  OutboxCrashes() {
    const queue::Databases databases{{std::string(queue::kDefaultName), kv_.get()}};
    must(run(queue::pair_databases(databases, 1)));
    queue_.emplace(databases, queue_options_, loops_.at(0), queue_scope_, clock_, metrics_, 1);
    sink_.emplace(*queue_, plan_);
  }

  ~OutboxCrashes() override {
    stop_node();
    queue_scope_.stop();
    loops_.stop();
  }

  template <class T>
  T run(Task<T> task) {
    return block_on(loops_.at(0), std::move(task));
  }

  // The queue is down for its first few calls.
  void start_node() {
    plan_.steps_left = 0;
    plan_.has_crashed = false;
    plan_.calls_with_queue_down = static_cast<int>(plan_.random() % 4);

    messages::LiveStore& store = open_store();
    messages::ChannelOwnership* const owner =
        GetParam() == StoreKind::kShared ? &owner_.emplace(++starts_) : nullptr;
    service_.emplace(store, loops_, clock_, metrics_,
                     messages::ServiceOptions{.ownership = owner, .read_spacing = 0s});
    relay_.emplace(outbox::Context{.messages = *service_,
                                   .queue = *sink_,
                                   .owns = [](std::string_view /*channel*/) { return true; },
                                   .home = loops_.at(0),
                                   .clock = clock_,
                                   .metrics = metrics_});
  }

  void stop_node() {
    relay_.reset();
    if (service_) {
      service_->stop();
    }
    if (migrator_) {
      migrator_->stop();
    }
    service_.reset();
    migrator_.reset();
    store_.reset();
  }

  void begin_migration() {
    const std::string target = must(opener_.resolve("rocksdb:" + target_.path().string()));
    must(run(migrator_->coordinator().start(target, {})));
  }

  // Returns how many of its four writes were acknowledged.
  int write_messages(const std::string& channel) {
    const auto write = [&](messages::Write one) {
      return run(service_->write(channel, std::move(one)));
    };

    const messages::WriteResult first = write(messages::Send{
        .message = {.author_id = "u", .content = "first"}, .jobs = jobs_for("first")});
    if (!first) {
      return 0;
    }

    const messages::Send with_nonce{.message = {.author_id = "u", .content = "second"},
                                    .nonce = "n",
                                    .jobs = jobs_for("second")};
    const messages::WriteResult second = write(with_nonce);
    if (!second || !write(with_nonce)) {
      return second ? 2 : 1;
    }

    if (!write(messages::Edit{.id = first->id, .content = "edited", .jobs = jobs_for("edit")})) {
      return 2;
    }
    return write(messages::Delete{.ids = {second->id}, .jobs = jobs_for("delete")}) ? 4 : 3;
  }

  void wait_for_crash_or_finish(const std::string& channel) {
    FastClock::wait_until([&] {
      const auto entries = must(run(service_->read_outbox(channel, {})));
      if (entries.items.empty()) {
        relay_->sweep_soon();
      }

      const auto unfinished = must(run(service_->unfinished_channels({})));
      return plan_.has_crashed || (unfinished.items.empty() && !unfinished.cursor);
    });
  }

  // Leases and completes every job, and adds each to `runs`.
  void work(std::vector<std::string>& runs) {
    std::vector<queue::Job> jobs;
    while (!(jobs = must(run(queue_->lease({.max_jobs = 100, .duration = 12h})))).empty()) {
      std::vector<queue::Report> reports;
      for (const queue::Job& job : jobs) {
        runs.push_back(
            describe_run(job.path.account, job.path.function, MessageId{job.message->ids.at(0)}));
        reports.push_back({job.lease, queue::Complete{}});
      }
      must(run(queue_->report(std::move(reports))));
    }
  }

  // The jobs of the writes that the store has: two for each.
  std::vector<std::string> expected_runs(const std::string& channel) {
    const messages::RowQuery all{
        .order = messages::Order::kOldestFirst, .limit = 10, .with_markers = true};

    std::vector<std::string> runs;
    for (const messages::Row& row : must(run(service_->read(channel, all))).rows) {
      std::vector<std::string> functions{runs.empty() ? "first" : "second"};
      if (row.deleted || row.message.content == "edited") {
        functions.emplace_back(row.deleted ? "delete" : "edit");
      }
      for (const std::string& function : functions) {
        runs.push_back(describe_run("a", function, row.message.id));
        runs.push_back(describe_run("b", function, row.message.id));
      }
    }
    return runs;
  }

  CrashPlan plan_{.random = std::mt19937_64(static_cast<int>(GetParam()))};
  std::optional<migration::Migrator> migrator_;

 private:
  Result<std::unique_ptr<messages::MessageStore>> open_crashing(const std::string& url) {
    auto real = LEVEE_TRY(opener_.open_messages(url, /*may_create=*/true));
    return std::make_unique<CrashingStore>(std::move(real), GetParam() == StoreKind::kShared,
                                           plan_);
  }

  messages::LiveStore& open_store() {
    const std::string url = must(opener_.resolve(""));
    if (GetParam() != StoreKind::kMigrating) {
      store_ = must(open_crashing(url));
      return *store_;
    }

    migration::Migrator::Options options{
        .node_id = [] { return std::optional(0); },
        .url = url,
        .checkpoint_file = data_.path() / "migration.sqlite",
        .open_store = [this](const std::string& wanted,
                             migration::IfMissing /*if_missing*/) { return open_crashing(wanted); },
        .old_stores = stores::old_stores_of(opener_, clock_),
    };
    must(migrator_.emplace(std::move(options), loops_, clock_, metrics_).start([] {}));
    return migrator_->store();
  }

  queue::QuietLog quiet_;
  TemporaryFolder data_;
  TemporaryFolder target_;
  ManualClock clock_;
  Metrics metrics_;
  Loops loops_{1};
  FastClock fast_clock_{clock_};
  stores::Opener opener_{{.data = data_.path().string()}, clock_, metrics_};

  std::unique_ptr<kv::Kv> kv_ =
      must(opener_.open_queue(must(opener_.resolve_queue("")), /*may_create=*/true));
  queue::Options queue_options_;
  Scope queue_scope_;
  std::optional<queue::Service> queue_;
  std::optional<CrashingSink> sink_;

  int starts_ = 0;
  std::optional<SoleOwner> owner_;
  std::unique_ptr<messages::MessageStore> store_;
  std::optional<messages::Service> service_;
  std::optional<outbox::Relay> relay_;
};

TEST_P(OutboxCrashes, AWriteAndItsJobsExistTogetherWhateverStepTheNodeCrashesAt) {
  start_node();
  if (GetParam() == StoreKind::kMigrating) {
    begin_migration();
  }

  int step = 0;
  for (bool has_crashed = true; has_crashed;) {
    ASSERT_LT(++step, 500);
    SCOPED_TRACE(step);
    const std::string channel = fmt::format("c{}", step);

    plan_.steps_left = step;
    const int acknowledged = write_messages(channel);
    wait_for_crash_or_finish(channel);
    stop_node();
    has_crashed = plan_.has_crashed;

    // The jobs that have got through are completed before the relay can send them again.
    std::vector<std::string> runs;
    work(runs);
    start_node();
    wait_for_crash_or_finish(channel);
    work(runs);

    ASSERT_THAT(runs, ::testing::UnorderedElementsAreArray(expected_runs(channel)));
    ASSERT_GE(std::ssize(runs), 2 * acknowledged);
    ASSERT_TRUE(has_crashed || acknowledged == 4);
    ASSERT_TRUE(!migrator_ || migrator_->latest_route()->is_migrating());
  }
  EXPECT_GT(step, 6);
}

INSTANTIATE_TEST_SUITE_P(EachStore, OutboxCrashes,
                         ::testing::Values(StoreKind::kEmbedded, StoreKind::kShared,
                                           StoreKind::kMigrating));

}  // namespace
}  // namespace levee::server
