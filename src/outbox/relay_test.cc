#include "outbox/relay.h"

#include <map>
#include <mutex>

#include "messages/testing/conformance.h"
#include "outbox/jobs.h"
#include "outbox/testing/fast_clock.h"

namespace levee::outbox {
namespace {

using messages::MessageStoreConformance;

// Takes each ID once, as the queue does. Until it recovers, it refuses the jobs of the account
// "refused", and doesn't answer a call that has one of the account "slow".
class TroubledQueue final : public JobSink {
 public:
  Task<Result<std::vector<Result<queue::Enqueued>>>> enqueue(
      std::vector<queue::NewJob> jobs) override {
    if (std::ranges::any_of(jobs, [](const auto& job) { return job.path.account == "slow"; })) {
      co_await until_stopped(recovered_.get_token());
    }

    std::vector<Result<queue::Enqueued>> results;
    results.reserve(jobs.size());
    for (const queue::NewJob& job : jobs) {
      results.push_back(take(job));
    }
    co_return results;
  }

  void recover() { recovered_.request_stop(); }

  std::size_t count(const std::string& account) {
    const std::scoped_lock lock(mutex_);
    return ids_[account].size();
  }

 private:
  Result<queue::Enqueued> take(const queue::NewJob& job) {
    if (job.path.account == "refused" && !recovered_.stop_requested()) {
      return fail(Code::kUnavailable, "its tier is down");
    }
    const std::scoped_lock lock(mutex_);
    return queue::Enqueued{job.id, !ids_[job.path.account].insert(job.id).second};
  }

  std::stop_source recovered_;
  std::mutex mutex_;
  std::map<std::string, std::set<std::string>> ids_;
};

// A relay with little memory, between a service and a TroubledQueue.
class RelayUnderTest {
 public:
  RelayUnderTest(messages::Service& service, Loop& loop, ManualClock& clock)
      : service_(service),
        loop_(loop),
        fast_clock_(clock),
        relay_({.messages = service,
                .queue = queue,
                .owns = [](std::string_view channel) { return channel != "another's"; },
                .home = loop,
                .clock = clock,
                .metrics = metrics_,
                .max_bytes = 100'000}) {}
  RelayUnderTest(const RelayUnderTest&) = delete;
  ~RelayUnderTest() { queue.recover(); }

  // Sends `count` messages, each with one job for each of the accounts.
  void send(std::string_view channel, const std::vector<std::string>& accounts,
            std::size_t count = 1) {
    std::vector<queue::NewJob> jobs;
    jobs.reserve(accounts.size());
    for (const std::string& account : accounts) {
      jobs.push_back({.path = {account, "default", "f"}});
    }
    send_bytes(channel, encode_jobs(jobs), count);
  }

  void send_bytes(std::string_view channel, std::string jobs, std::size_t count = 1) {
    const messages::Send one{.message = {.author_id = "u", .content = "x"},
                             .jobs = std::move(jobs)};
    std::vector<messages::Write> writes(count, one);
    must(must(block_on(loop_, service_.write(channel, std::move(writes)))).back());
  }

  std::vector<messages::OutboxEntry> outbox(std::string_view channel) {
    std::vector<messages::OutboxEntry> entries;
    for (std::optional<std::string> after = ""; after;) {
      auto page = must(block_on(loop_, service_.read_outbox(channel, {.after = *after})));
      std::ranges::move(page.items, std::back_inserter(entries));
      after = page.cursor;
    }
    return entries;
  }

  void wait_for(const std::string& account, std::size_t count) {
    FastClock::wait_until([&] { return queue.count(account) >= count; });
  }

  Relay& relay() { return relay_; }

  TroubledQueue queue;

 private:
  messages::Service& service_;
  Loop& loop_;
  Metrics metrics_;
  FastClock fast_clock_;
  Relay relay_;
};

TEST_P(MessageStoreConformance, ARefusedOrSlowAccountDelaysNoOthersJobs) {
  RelayUnderTest node(*service_, loops_->at(0), clock_);
  node.send("c", {"refused", "slow", "well"});
  node.wait_for("well", 1);
  node.send("c", {"well"});
  node.wait_for("well", 2);

  // Only the jobs that the queue hasn't taken stay in the store.
  FastClock::wait_until([&] {
    const std::vector<messages::OutboxEntry> left = node.outbox("c");
    return left.size() == 1 && decode_jobs(left[0].jobs)->size() == 2;
  });

  node.queue.recover();
  FastClock::wait_until([&] { return node.outbox("c").empty(); });
  EXPECT_EQ(node.queue.count("refused"), 1);
  EXPECT_EQ(node.queue.count("slow"), 1);
  EXPECT_EQ(node.queue.count("well"), 2);
}

TEST_P(MessageStoreConformance, JobsThatDoNotFitInMemoryAreRelayedFromTheStore) {
  RelayUnderTest node(*service_, loops_->at(0), clock_);
  node.send("c", {"refused"}, 200);
  node.send("c", {"well"});
  node.wait_for("well", 1);

  node.queue.recover();
  FastClock::wait_until([&] { return node.outbox("c").empty(); });
  EXPECT_EQ(node.queue.count("refused"), 200);
}

TEST_P(MessageStoreConformance, ADamagedOutboxEntryStaysAndHoldsNothingUp) {
  RelayUnderTest node(*service_, loops_->at(0), clock_);
  node.send_bytes("c", "junk");
  node.send("c", {"well"});
  node.relay().sweep_soon();

  FastClock::wait_until([&] { return node.outbox("c").size() == 1; });
  EXPECT_EQ(node.outbox("c").at(0).jobs, "junk");
  EXPECT_EQ(node.queue.count("well"), 1);
}

TEST_P(MessageStoreConformance, ANewRelayTakesWhatWasLeftInItsOwnChannels) {
  {
    RelayUnderTest node(*service_, loops_->at(0), clock_);
    node.relay().stop();
    node.send("another's", {"theirs"});
    node.send("c", {"ours"});
  }
  restart();

  RelayUnderTest node(*service_, loops_->at(0), clock_);
  FastClock::wait_until([&] { return node.outbox("c").empty(); });
  EXPECT_EQ(node.queue.count("ours"), 1);
  EXPECT_EQ(node.queue.count("theirs"), 0);
}

}  // namespace
}  // namespace levee::outbox
