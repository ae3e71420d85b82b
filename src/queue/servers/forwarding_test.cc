#include "queue/servers/calls.h"
#include "queue/storage/keys.h"
#include "queue/testing/joined_servers.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;

class Forwarding : public JoinedServers {
 protected:
  // The accounts are new, so this covers the directory too.
  void expect_no_conflicts(std::size_t batch, Duration time) {
    std::vector<std::string> accounts(60);
    for (std::size_t index = 0; index < accounts.size(); ++index) {
      accounts[index] = fmt::format("new {}", index);
    }

    const std::int64_t conflicts = cluster_.database().conflicts();
    for (std::size_t client = 0; client < 2 * kServers; ++client) {
      std::ranges::rotate(accounts, accounts.begin() + 7);
      cluster_.spawn(produce(accounts, batch, 10ms));
      cluster_.spawn(work(client % kServers, batch));
      cluster_.spawn(work(client % kServers, batch));
    }
    pass(time);

    EXPECT_GT(completed_, 500);
    EXPECT_EQ(cluster_.database().conflicts(), conflicts);
    for (std::size_t server = 0; server < kServers; ++server) {
      EXPECT_NEAR(cluster_.jobs_leased_by(server) / completed_, 0.35, 0.15);
    }
  }

  template <class Call>
  Result<std::string> call_first(const Call& call) {
    const ServerEntry first = assignment().servers.front();
    std::size_t index = 0;
    while (cluster_.address(index) != first.address) {
      ++index;
    }
    return run(cluster_.service(index).answer_peer(encode_call(first.id, "default", call), {}));
  }
};

TEST_F(Forwarding, SingleJobsMakeNoConflicts) {
  expect_no_conflicts(1, 2s);
}

TEST_F(Forwarding, BatchesMakeNoConflicts) {
  expect_no_conflicts(20, 400ms);
}

TEST_F(Forwarding, ALeaseThroughAnyServerFindsEveryJobThatWasAcknowledged) {
  const kv::Value wake_value = cluster_.database().get(keys::wake_key());

  for (std::size_t turn = 0; turn < 60; ++turn) {
    Service& service = cluster_.service(turn / kServers % kServers);
    ASSERT_THAT(await(service.lease({})), IsEmpty());

    enqueue(turn % kServers, {job_for(fmt::format("new {}", turn % 20))});
    const std::vector<Job> jobs = await(service.lease({}));
    ASSERT_EQ(jobs.size(), 1);
    must(await(cluster_.any_service().report({{jobs[0].lease, Complete{}}})).at(0));
  }
  EXPECT_EQ(cluster_.database().get(keys::wake_key()), wake_value);
}

TEST_F(Forwarding, ABatchKeepsItsOrderAndALeaseIsToppedUpFromEveryServer) {
  const std::vector<std::string> accounts = add_accounts();
  std::vector<NewJob> jobs;
  jobs.reserve(5 * kShards);
  for (std::size_t index = 0; index < 5 * kShards; ++index) {
    jobs.push_back(job_for(accounts[index % kShards], "f", "", fmt::format("{:02}", index)));
  }
  jobs.push_back(job_for(accounts.back(), "other", "", jobs.back().id));

  const std::vector<Result<Enqueued>> results = await(cluster_.service(0).enqueue(jobs));
  for (std::size_t index = 0; index + 1 < jobs.size(); ++index) {
    EXPECT_EQ(must(results.at(index)).id, jobs[index].id);
  }
  EXPECT_THAT(results.back(), FailsWith(Code::kFailedPrecondition, "belongs to a job"));

  std::map<std::string, std::string> last_ids;
  const std::vector<Job> leased = await(cluster_.service(1).lease({.max_jobs = 100}));
  EXPECT_EQ(leased.size(), 5 * kShards);
  for (const Job& job : leased) {
    EXPECT_LT(std::exchange(last_ids[job.path.account], job.id), job.id);
  }
}

TEST_F(Forwarding, EveryKindOfReportReachesAnotherServer) {
  const std::string account = add_account(shards_of(1)[0]);
  enqueue(0, std::vector(4, job_for(account)));
  const std::vector<Job> jobs = await(cluster_.service(0).lease({.max_jobs = 4}));

  await(cluster_.service(2).report({{jobs.at(0).lease, Complete{}},
                                    {jobs.at(1).lease, Fail{.error = "no", .permanent = true}},
                                    {jobs.at(2).lease, Extend{1h}},
                                    {jobs.at(3).lease, Release{1h}}}));
  pass(1min);
  EXPECT_EQ(await(cluster_.service(0).account(account)).counts,
            (Counts{.scheduled = 1, .leased = 1, .dead = 1}));
}

TEST_F(Forwarding, ManyLongPollsWakeForTheJobsOfAnotherServer) {
  const std::string account = add_account(shards_of(1)[0]);
  job_times_[account] = 1s;
  for (int worker = 0; worker < 100; ++worker) {
    cluster_.spawn(work(0));
  }
  pass(25s);

  enqueue(2, std::vector(100, job_for(account)));
  pass(100ms);
  EXPECT_EQ(time_by_account_[account], 100s);
}

TEST_F(Forwarding, ALongPollWakesForAPoolThatIsNew) {
  const ShardId shard = await(cluster_.service(0).shards().create({"default", "side"})).record.id;
  const std::string account = add_account(shard);

  for (std::size_t server = 0; server < kServers; ++server) {
    std::optional<Result<std::vector<Job>>> jobs;
    cluster_.spawn(keep_result(cluster_.service(server).lease({.wait = 2s, .pool = "side"}), jobs));
    pass(100ms);
    enqueue(0, {job_for(account)});
    cluster_.run_until([&] { return jobs.has_value(); }, 1min);
    EXPECT_EQ(must(*jobs).size(), 1);
  }
}

TEST_F(Forwarding, AnAccountsJobsFollowItToAnotherServer) {
  const std::string account = add_account(shards_of(0)[0]);
  enqueue(2, {job_for(account)});
  await(cluster_.service(2).shards().move(account, shards_of(1)[0]));
  pass(1s);

  enqueue(2, {job_for(account)});
  pass(SimulatedCluster::kMaxSkew);
  const kv::Value wake_value = cluster_.database().get(keys::wake_key());
  EXPECT_EQ(await(cluster_.service(0).lease({.max_jobs = 2})).size(), 2);
  EXPECT_EQ(cluster_.jobs_leased_by(1), 2);

  // The wrong guess has corrected the cache.
  enqueue(2, {job_for(account, "g")});
  EXPECT_EQ(cluster_.database().get(keys::wake_key()), wake_value);
}

TEST_F(Forwarding, AnEnqueueIsDoneHereOnlyIfTheOtherServerSurelyHasNotDoneIt) {
  const std::string account = add_account(shards_of(1)[0]);
  cluster_.network().set_faults({.refused_call = 1});
  enqueue(0, {job_for(account)});

  cluster_.network().set_faults({});
  pass(1s);
  cluster_.network().set_faults({.lost_reply = 1});
  EXPECT_THAT(run(cluster_.service(0).enqueue({job_for(account)})),
              FailsWith(Code::kUnknown, "may have"));

  pass(1s);
  EXPECT_EQ(await(cluster_.service(0).account(account)).counts.ready, 2);
}

TEST_F(Forwarding, AServerThatHangsHoldsUpOneLease) {
  enqueue(0, std::vector(10, job_for(add_account(shards_of(2)[0]))));
  cluster_.network().cut(cluster_.address(0), cluster_.address(1));

  const Time began_at = cluster_.now();
  for (int lease = 0; lease < 10; ++lease) {
    EXPECT_EQ(await(cluster_.service(0).lease({})).size(), 1);
    pass(200ms);
  }
  EXPECT_LT(cluster_.now() - began_at, 10 * 200ms + 1200ms);
}

TEST_F(Forwarding, ALeaseDoesNotSayThatNoJobIsReadyWhileTheirServerIsOutOfReach) {
  enqueue(0, {job_for(add_account(shards_of(1)[0]))});
  cluster_.network().cut(cluster_.address(0), cluster_.address(1));

  std::optional<Result<std::vector<Job>>> jobs;
  cluster_.spawn(keep_result(cluster_.service(0).lease({}), jobs));
  cluster_.run_until([&] { return jobs.has_value(); }, 10s);
  EXPECT_EQ(must(jobs.value()).size(), 1);
}

TEST_F(Forwarding, AJobThatIsLeasedForAClientThatHasGoneIsReleased) {
  const std::string account = add_account(shards_of(1)[0]);
  enqueue(0, {job_for(account)});

  std::stop_source gone;
  std::optional<Result<std::vector<Job>>> jobs;
  cluster_.spawn(keep_result(cluster_.service(0).lease({}, gone.get_token()), jobs));
  cluster_.run_until([&] { return cluster_.jobs_leased_by(1) == 1; }, 1s);
  gone.request_stop();
  pass(100ms);

  EXPECT_THAT(must(jobs.value()), IsEmpty());
  EXPECT_EQ(await(cluster_.service(2).lease({})).at(0).attempt, 1);
}

TEST_F(Forwarding, ACallIsCheckedAsAClientsRequestIs) {
  EXPECT_TRUE(call_first(EnqueueCall{{job_for("a")}}));

  EXPECT_THAT(call_first(EnqueueCall{{job_for("")}}), FailsWith(Code::kInvalidArgument, "account"));
  EXPECT_THAT(call_first(AddAccountsCall{}), FailsWith(Code::kInvalidArgument, "accounts"));
  EXPECT_THAT(call_first(ReportCall{{{.token = {.job = {"a", "1"}}, .extend = Extend{-1s}}}}),
              FailsWith(Code::kInvalidArgument, "lease_ms"));
  EXPECT_THAT(call_first(LevelCall{{"default", {"b", "a"}}}),
              FailsWith(Code::kInvalidArgument, "sorted"));
  EXPECT_THAT(call_first(LeaseCall{.request = {.max_jobs = 0}}),
              FailsWith(Code::kInvalidArgument, "max_jobs"));
  EXPECT_THAT(call_first(LeaseCall{.peer_levels = {.highest_level = std::nan("")}}),
              FailsWith(Code::kInvalidArgument, "finite"));

  Service& service = cluster_.service(0);
  EXPECT_THAT(run(service.answer_peer("\xff", {})), FailsWith(Code::kInvalidArgument, "malformed"));
  EXPECT_THAT(run(service.answer_peer(encode_call(1, "default", PingCall{}), {})),
              FailsWith(Code::kFailedPrecondition, "another server"));
  EXPECT_THAT(run(service.answer_peer(kv::encode(CallHeader{.format = call_format() + 1}), {})),
              FailsWith(Code::kFailedPrecondition, "record format"));
}

}  // namespace
}  // namespace levee::queue
