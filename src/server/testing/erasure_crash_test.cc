// The Eraser on a real store: through a crash at each of its writes, failing steps, a write that
// lands late, and a restore.

#include "base/testing/support.h"
#include "erasure/eraser.h"
#include "messages/spaces.h"
#include "outbox/testing/fast_clock.h"
#include "queue/testing/quiet_log.h"
#include "server/testing/crashing.h"
#include "stores/opener.h"
#include "wire/erasure_types.h"

namespace levee::server {
namespace {

// A ring of one. It counts the calls for the queue, which has tests of its own, as have scrubs.
struct LoneDeployment final : erasure::Deployment {
  bool owns(std::string_view /*channel*/) const override { return true; }

  Task<Result<messages::Erased>> erase(std::string_view channel, messages::Erase write) override {
    return service->erase(channel, std::move(write));
  }
  Task<Result<v1::ErasureStep>> erase_jobs(v1::EraseJobsRequest /*request*/) override {
    if (is_queue_down) {
      co_return fail(Code::kUnavailable, "the queue is down");
    }
    ++queue_erasures;
    co_return erasure::blank_step(/*is_last=*/true);
  }
  Task<Result<v1::ErasureStep>> scrub_files(v1::ScrubFilesRequest /*request*/) override {
    co_return erasure::blank_step(/*is_last=*/true);
  }
  Task<Result<bool>> erase_from_index(const messages::Erasure& /*erasure*/,
                                      std::string& /*cursor*/) override {
    co_return true;
  }
  Task<Result<erasure::Stores>> stores() override { co_return erasure::Stores{.all = {store}}; }
  Task<Result<>> settle_migration() override { co_return Result<>(); }
  std::optional<Time> in_doubt_until(Time /*time*/) const override { return doubt_ends; }

  std::shared_ptr<messages::MessageStore> store;
  std::optional<messages::Service> service;
  std::optional<Time> doubt_ends;
  std::atomic<bool> is_queue_down = false;
  std::atomic<int> queue_erasures = 0;
};

class ErasureTasks : public ::testing::Test {
 protected:
  ErasureTasks() {
    auto real = must(opener_.open_messages(must(opener_.resolve("")), /*may_create=*/true));
    node_.store = std::make_shared<CrashingStore>(std::move(real), /*is_shared=*/false, plan_);
    start_node();
  }

  ~ErasureTasks() override {
    scope_->stop();
    loops_.stop();
  }

  template <class T>
  T run(Task<T> task) {
    return block_on(loops_.at(0), std::move(task));
  }

  void start_node() {
    scope_.emplace();
    plan_.steps_left = 0;
    plan_.has_crashed = false;

    node_.service.emplace(*node_.store, loops_, clock_, metrics_, messages::ServiceOptions{});
    eraser_.emplace(erasure::Context{*node_.service, node_, clock_}, loops_.at(0), metrics_);
    scope_->spawn(loops_.at(0), eraser_->run(scope_->token()));
  }

  void restart_node() {
    scope_->stop();
    start_node();
  }

  messages::MessageId write(const std::string& channel, messages::Write one) {
    return must(run(node_.service->write(channel, std::move(one)))).id;
  }

  messages::MessageId send(const std::string& channel, const std::string& author) {
    return write(channel, messages::Send{.message = {.author_id = author, .content = "hello"}});
  }

  std::vector<messages::Row> rows_of(const std::string& channel) {
    return must(run(node_.service->read_with_summaries(channel, {.limit = 100}))).rows;
  }

  messages::Version start(const messages::Subject& subject) {
    return messages::Version{must(run(eraser_->start(subject))).id()};
  }

  v1::ErasureTask task_of(messages::Version id) {
    return must(wire::to_task({id, must(run(node_.service->erasure_task(id)))}));
  }

  v1::Erasure when_finished(messages::Version id) {
    outbox::FastClock::wait_until([&] { return erasure::is_finished(task_of(id)); });
    return wire::to_status(task_of(id));
  }

  queue::QuietLog quiet_;
  TemporaryFolder data_;
  ManualClock clock_;
  Metrics metrics_;
  Loops loops_{1};
  outbox::FastClock fast_clock_{clock_};
  stores::Opener opener_{{.data = data_.path().string()}, clock_, metrics_};
  CrashPlan plan_;
  LoneDeployment node_;
  std::optional<erasure::Eraser> eraser_;
  std::optional<Scope> scope_;
};

TEST_F(ErasureTasks, AUserIsErasedWhateverWriteTheNodeCrashesAt) {
  int step = 1;  // The first write records the erasure.
  for (bool has_crashed = true; has_crashed;) {
    ASSERT_LT(++step, 200);
    SCOPED_TRACE(step);
    const std::string account = fmt::format("account{}", step);
    const std::string channel = account + "/c";

    const messages::MessageId parent = send(channel, "bob");
    write(channel, messages::Send{.message = {.author_id = "ann", .reply_to = parent}});
    write(channel, messages::React{.id = parent, .emoji = "wave", .user = "ann"});
    write(channel, messages::SetMember{.user = "ann"});

    plan_.steps_left = step;
    const messages::Version id = start({messages::digest_of_user("ann"), account});
    outbox::FastClock::wait_until(
        [&] { return plan_.has_crashed || erasure::is_finished(task_of(id)); });
    has_crashed = plan_.has_crashed;
    restart_node();
    EXPECT_LE(when_finished(id).counts().messages(), 1);

    const std::vector<messages::Row> rows = rows_of(channel);
    ASSERT_EQ(rows.size(), 1);
    EXPECT_EQ(rows[0].message.summary, messages::Summary());

    const std::vector keys = {messages::member_key(channel, "ann"),
                              messages::membership_key("ann", channel),
                              messages::reaction_key(channel, parent, "wave", "ann")};
    EXPECT_THAT(must(run(node_.store->find_side(keys))), ::testing::Each(std::nullopt));
  }
  EXPECT_GT(step, 8);
}

TEST_F(ErasureTasks, LongChannelsAndManyChannelsAreCountedOnce) {
  constexpr int kShortChannels = 20;
  constexpr int kLongChannel = 2 * messages::kMaxErasedPerTurn + 2;

  std::vector<messages::Write> sends;
  sends.reserve(kLongChannel);
  for (int index = 0; index < kLongChannel; ++index) {
    sends.emplace_back(messages::Send{.message = {.author_id = index % 2 == 0 ? "ann" : "bob"}});
  }
  must(run(node_.service->write("acme/10-long", std::move(sends))));
  for (int index = 0; index < kShortChannels; ++index) {
    send(fmt::format("acme/{}", index), "bob");
  }
  send("other/c", "ann");
  send("other/c", "bob");

  const v1::Erasure of_user = when_finished(start({.user = messages::digest_of_user("ann")}));
  EXPECT_EQ(of_user.counts().messages(), kLongChannel / 2 + 1);
  EXPECT_EQ(of_user.counts().channels(), 2);
  EXPECT_EQ(node_.queue_erasures, 0);

  const v1::Erasure of_account = when_finished(start({.account = "acme"}));
  EXPECT_EQ(of_account.counts().messages(), kLongChannel / 2 + kShortChannels);
  EXPECT_EQ(of_account.counts().channels(), 1 + kShortChannels);
  EXPECT_THAT(must(run(node_.service->channels("", 100))), ::testing::ElementsAre("other/c"));
}

// Until its first write is stored, a channel is in no list.
TEST_F(ErasureTasks, AWriteThatIsUnderWayIsWaitedFor) {
  std::atomic<bool> has_stalled = false;
  plan_.stall = [&] {
    has_stalled = true;
    return clock_.sleep(std::chrono::hours(1));
  };
  const std::jthread sender([this] { send("acme/new", "ann"); });
  outbox::FastClock::wait_until([&] { return has_stalled.load(); });

  const messages::Version id = start({.user = messages::digest_of_user("ann")});
  const Time later = clock_.now() + std::chrono::seconds(2);
  outbox::FastClock::wait_until([&] { return clock_.now() > later; });
  clock_.advance(std::chrono::hours(1));

  EXPECT_EQ(when_finished(id).counts().messages(), 1);
  EXPECT_THAT(rows_of("acme/new"), ::testing::IsEmpty());
}

TEST_F(ErasureTasks, OneThatWaitsSaysWhyAndHoldsUpNoOther) {
  node_.is_queue_down = true;
  const messages::Version waiting = start({.account = "acme"});
  outbox::FastClock::wait_until([&] { return task_of(waiting).erasure().has_waiting_for(); });

  when_finished(start({.channel = "acme/c"}));
  EXPECT_EQ(task_of(waiting).erasure().state(), v1::Erasure::STATE_RUNNING);
  EXPECT_EQ(task_of(waiting).erasure().waiting_for().message(), "the queue is down");

  node_.is_queue_down = false;
  EXPECT_FALSE(when_finished(waiting).has_waiting_for());
}

TEST_F(ErasureTasks, ARecheckTakesALateWriteAndNothingNew) {
  node_.doubt_ends = clock_.now() + std::chrono::days(1);
  const messages::MessageId late = predecessor(send("acme/c", "bob"));
  const std::vector ids = {start({.user = messages::digest_of_user("ann")}),
                           start({.account = "leaving"})};
  for (const messages::Version id : ids) {
    outbox::FastClock::wait_until([&] { return task_of(id).has_recheck_at(); });
    EXPECT_EQ(task_of(id).erasure().state(), v1::Erasure::STATE_DONE);
    EXPECT_EQ(wire::to_status(task_of(id)).unreached_size(), 1);
  }

  const messages::ChannelWrites landed{
      .channel = "acme/c",
      .rows = {{.message = {.id = late, .version = late, .author_id = "ann"}}}};
  must(run(node_.store->apply({&landed, 1})));
  const messages::MessageId newer = send("acme/c", "ann");
  send("leaving/c", "bob");

  restart_node();
  clock_.advance(std::chrono::days(1));
  for (const messages::Version id : ids) {
    EXPECT_EQ(when_finished(id).unreached_size(), 0);
  }

  const std::vector<messages::Row> rows = rows_of("acme/c");
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].message.id, newer);
  EXPECT_EQ(rows_of("leaving/c").size(), 1);
  EXPECT_EQ(node_.queue_erasures, 1);
}

TEST_F(ErasureTasks, ARestoreFailsWhileErasedDataCanBeRead) {
  using enum erasure::Eraser::Queue;
  const messages::Version id = successor(send("acme/c", "bob"));
  node_.is_queue_down = true;

  const messages::Erasure of_acme{.id = id, .subject = {.account = "acme"}, .cutoff = id};
  must(run(eraser_->apply_after_restore({of_acme}, kUntouched)));
  EXPECT_THAT(rows_of("acme/c"), ::testing::IsEmpty());
  EXPECT_TRUE(erasure::is_finished(task_of(id)));

  const messages::Version next = successor(send("other/c", "bob"));
  const messages::Erasure of_other{.id = next, .subject = {.account = "other"}, .cutoff = next};
  EXPECT_THAT(run(eraser_->apply_after_restore({of_other}, kRestored)),
              FailsWith(Code::kUnavailable, "the queue is down"));
}

}  // namespace
}  // namespace levee::server
