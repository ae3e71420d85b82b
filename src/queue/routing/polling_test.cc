#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

class Polling : public QueueInMemory {
 protected:
  using Reply = std::optional<Result<std::vector<Job>>>;

  Reply& start_poll(std::vector<std::string> functions = {}, std::stop_token stop = {}) {
    Reply& reply = replies_.emplace_back();
    const LeaseRequest request{.functions = std::move(functions), .wait = 1min};
    loop_.spawn(keep_result(service_->lease(request, std::move(stop)), reply));
    return reply;
  }

  // Starts a poll, and expects it to get a job after exactly this long.
  void expect_job_after(Duration wait) {
    const Reply& reply = start_poll();
    pass(wait - 1us);
    EXPECT_FALSE(reply);

    pass(1us);
    ASSERT_TRUE(reply);
    EXPECT_EQ(must(*reply).size(), 1);
  }

 private:
  std::list<Reply> replies_;
};

TEST_F(Polling, AnEnqueueWakesOnlyAPollThatWantsTheJobAndTheOtherEndsEmpty) {
  const Reply& other = start_poll({"g"});
  const Reply& wanted = start_poll({"f"});
  pass(1s);

  enqueue({job_for("a")});
  pass(0s);
  ASSERT_TRUE(wanted);
  EXPECT_EQ(must(*wanted).size(), 1);
  EXPECT_FALSE(other);

  pass(59s);
  ASSERT_TRUE(other);
  EXPECT_TRUE(must(*other).empty());
}

TEST_F(Polling, ABatchWakesAsManyPollsAsItHasJobs) {
  std::vector<const Reply*> replies(100);
  std::ranges::generate(replies, [&] { return &start_poll(); });
  pass(1s);

  enqueue(std::vector(70, job_for("a")));
  pass(0s);
  EXPECT_EQ(std::ranges::count_if(replies, [](const Reply* reply) { return reply->has_value(); }),
            70);
  restart();
}

TEST_F(Polling, ADelayedJobWakesAPollOnTimeAlsoAfterARestart) {
  NewJob job = job_for("a");
  for (const Duration delay : {1234ms, 5678ms}) {
    job.delay = delay;
    enqueue({job});
  }

  expect_job_after(1234ms);
  restart();
  expect_job_after(5678ms - 1234ms);
}

TEST_F(Polling, ARateLimitWakesAPollOnTimeAlsoAfterARestart) {
  const RateLimit rate{.limit = 1, .period = 2345ms, .burst = 1};

  for (const FunctionSettings& settings : {FunctionSettings{.limits = {.rate = rate}},
                                           FunctionSettings{.key_limits = {.rate = rate}}}) {
    set("a", "f", settings);
    enqueue(std::vector(3, job_for("a", "f", "k")));
    lease_one();

    expect_job_after(rate.period);
    restart();
    expect_job_after(rate.period);
  }
}

TEST_F(Polling, AnExpiredLeaseWakesAPollOnTimeAlsoAfterARestart) {
  set("a", "f", {.backoff = Backoff{1s, 1h, 2, 0}});
  enqueue({job_for("a")});
  lease_one();

  expect_job_after(30s);
  restart();
  pass(30s);
  expect_job_after(2s);
}

TEST_F(Polling, AFreedSlotWakesAPoll) {
  set("a", {.concurrency = 1});
  enqueue(std::vector(2, job_for("a")));
  const Job held = lease_one();
  const Reply& reply = start_poll();
  pass(1s);
  EXPECT_FALSE(reply);

  complete({held});
  pass(0s);
  EXPECT_TRUE(reply);
}

TEST_F(Polling, APollWhoseClientLeavesAtAnyMomentTakesNoJob) {
  int stops_before_the_reply = 0;

  for (int moment = 0; moment < 40; ++moment) {
    std::stop_source client;
    const Reply& reply = start_poll({}, client.get_token());
    pass(1s);

    std::optional<Result<std::vector<Result<Enqueued>>>> enqueued;
    loop_.spawn(keep_result(service_->enqueue({job_for("a")}), enqueued));
    int steps = 0;
    loop_.run_until([&] { return steps++ == moment || reply; });

    const bool has_left = !reply && client.request_stop();
    pass(0s);
    EXPECT_EQ(must(*reply).empty(), has_left);

    const std::vector<Job> jobs = has_left ? lease() : must(*reply);
    ASSERT_EQ(jobs.size(), 1);
    EXPECT_EQ(jobs[0].attempt, 1);
    complete(jobs);
    stops_before_the_reply += has_left ? 1 : 0;
  }

  // The moments reach from before the enqueue to after the reply.
  EXPECT_GT(stops_before_the_reply, 5);
  EXPECT_LT(stops_before_the_reply, 40);
}

}  // namespace
}  // namespace levee::queue
