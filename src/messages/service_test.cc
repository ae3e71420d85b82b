// How the service shares and bounds its use of a store. What it stores is tested on every engine,
// in testing/.

#include "messages/service.h"

#include "messages/testing/conformance.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::Not;

// A store whose reads of the channel "slow" see their rows at once, and then wait until the test
// releases them. Writes to "stuck" and the high-water mark of "crowded" wait likewise. It keeps
// only rows, in one list for all channels.
class SlowStore final : public LiveStore {
 public:
  bool is_shared() const override { return shared; }

  Task<Result<>> apply(std::span<const ChannelWrites> writes) override {
    ++applies;
    tenants.push_back(current_tenant());
    if (applies == failing_apply) {
      co_return fail(Code::kUnknown, "the disk has gone");
    }
    if (writes.front().channel == "stuck") {
      co_await gate.wait();
    }
    std::ranges::copy(writes.front().rows, std::front_inserter(rows_));
    co_return Result<>();
  }

  Task<Result<RowSlice>> read(std::string_view channel, RowQuery query) override {
    RowSlice slice{.may_have_summaries = false};
    std::ranges::copy_if(rows_, std::back_inserter(slice.rows), [&](const Row& row) {
      return query.oldest <= row.message.id && row.message.id <= query.newest;
    });

    ++reads;
    if (channel == "slow") {
      co_await gate.wait();
    }
    co_return slice;
  }

  Task<Result<Version>> high_water(std::string_view channel) override {
    ++high_water_reads;
    if (channel == "crowded") {
      co_await gate.wait();
    }
    co_return rows_.empty() ? kBeforeAll : rows_.front().message.id;
  }

  Task<Result<std::vector<ChangeRecord>>> read_changes(std::string_view /*channel*/,
                                                       Version /*after*/,
                                                       std::size_t /*limit*/) override {
    co_return std::vector<ChangeRecord>();
  }

  Task<Result<MessageId>> purged_before(std::string_view /*channel*/) override {
    co_return unused();
  }
  Task<Result<std::vector<std::optional<Row>>>> find(std::string_view /*channel*/,
                                                     std::span<const MessageId> /*ids*/) override {
    co_return unused();
  }
  Task<Result<std::vector<std::optional<MessageId>>>> find_nonces(
      std::string_view /*channel*/, std::span<const Nonce> /*nonces*/) override {
    co_return unused();
  }
  Task<Result<std::vector<std::string>>> channels(std::string_view /*after*/,
                                                  std::size_t /*limit*/) override {
    co_return unused();
  }
  Task<Result<std::vector<std::string>>> account_channels(std::string_view /*account*/,
                                                          std::string_view /*after*/,
                                                          std::size_t /*limit*/) override {
    co_return unused();
  }
  Task<Result<std::vector<std::optional<SideRecord>>>> find_side(
      std::span<const SideKey> keys) override {
    ++side_reads;
    co_return std::vector<std::optional<SideRecord>>(keys.size());
  }
  Task<Result<SideSlice>> read_side(SideQuery /*query*/) override { co_return SideSlice(); }

  bool shared = false;
  Signal gate;
  int reads = 0;
  int applies = 0;
  int failing_apply = 0;
  std::vector<TenantId> tenants;  // Of the applies.
  int high_water_reads = 0;
  int side_reads = 0;

 private:
  static Failure unused() { return fail(Code::kUnavailable, "not part of these tests"); }

  std::deque<Row> rows_;
};

// The test's own thread runs the one loop, so every interleaving here is exact.
class SharedReads : public ::testing::TestWithParam<bool> {
 protected:
  static constexpr Duration kSpacing = 3ms;

  SharedReads() {
    loops_.stop();
    store_.shared = GetParam();
    service_.emplace(store_, loops_, clock_, metrics_, ServiceOptions{.read_spacing = kSpacing});
  }

  void TearDown() override { finish_everything(); }

  // The result appears in the slot when the task ends.
  template <class T>
  std::optional<T>& start(Task<T> task) {
    const auto slot = std::make_shared<std::optional<T>>();
    slots_.push_back(slot);
    loop_.spawn(keep_result(std::move(task), *slot));
    loop_.run_until_idle();
    return *slot;
  }

  auto& start_read(std::string_view channel, PageQuery query = {}) {
    return start(service_->page(channel, query, describe_page));
  }

  auto& start_send(std::string_view channel, std::string content) {
    return start(service_->write(channel, Send{.message = {.content = std::move(content)}}));
  }

  // Four of these fill a turn.
  static std::vector<Write> large_sends(std::size_t count) {
    return {count, Send{.message = {.content = std::string(Channel::kTurnBytes / 4, 'x')}}};
  }

  void pass(Duration time) {
    clock_.advance(time);
    loop_.run_until_idle();
  }

  void release_store() {
    store_.gate.notify_all();
    loop_.run_until_idle();
  }

  void finish_everything() {
    for (pass(kSpacing); store_.gate.waiting() > 0; pass(kSpacing)) {
      release_store();
    }
  }

  ManualClock clock_;
  Loops loops_{1};
  Loop& loop_ = loops_.at(0);
  SlowStore store_;
  Metrics metrics_;
  std::vector<std::shared_ptr<void>> slots_;
  std::optional<Service> service_;
};

INSTANTIATE_TEST_SUITE_P(ExclusiveAndShared, SharedReads, ::testing::Bool());

// Without a ring that gives it the channel, a node can't know who else writes to a shared store.
TEST_P(SharedReads, AMembershipIsReadOnceHoweverBusyTheChannel) {
  constexpr int kChecks = 3;
  for (int check = 0; check < kChecks; ++check) {
    EXPECT_EQ(start(service_->is_member("c", "ann")).value().value(), false);
    start_send("c", "hello");
  }
  EXPECT_EQ(store_.side_reads, store_.shared ? kChecks : 1);
}

TEST_P(SharedReads, AThousandReadersCauseTwoQueriesAndNoneMissesAnEarlierWrite) {
  const auto& first = start_read("slow");
  must(*start_send("slow", "acknowledged"));

  std::vector<std::optional<Result<EncodedPage>>*> later(999);
  std::ranges::generate(later, [&] { return &start_read("slow"); });
  finish_everything();

  EXPECT_EQ(store_.reads, 2);
  EXPECT_THAT(*must(*first), Not(HasSubstr("acknowledged")));
  EXPECT_THAT(*must(**later.front()), HasSubstr("acknowledged"));
  for (const auto* page : later) {
    ASSERT_EQ(must(**page), must(**later.front())) << "they share one encoded reply";
  }
}

TEST_P(SharedReads, APageThatAWriteOvertookIsNeverServedAgain) {
  start_read("slow");
  must(*start_send("slow", "acknowledged"));
  finish_everything();

  const auto& next = start_read("slow");
  finish_everything();
  EXPECT_THAT(*must(*next), HasSubstr("acknowledged"));
}

TEST_P(SharedReads, TheFirstReaderLeavingFailsNoOther) {
  const MessageId sent = must(*start_send("slow", "news")).id;
  const FeedQuery query{.after = Cursor::at(predecessor(sent))};

  // One query is running, and readers wait for a second: the first reader of each leaves.
  std::stop_source leaving;
  start(service_->changes("slow", query, leaving.get_token()));
  start(service_->changes("slow", query, leaving.get_token()));
  const auto& staying = start(service_->changes("slow", query, {}));
  leaving.request_stop();
  finish_everything();

  EXPECT_EQ(must(*staying).changes.at(0).message.content, "news");
  EXPECT_EQ(store_.reads, 2);
}

TEST_P(SharedReads, OnlyAnExclusiveStoreIsCachedAndALoneReaderNeverWaits) {
  for (int read = 0; read < 5; ++read) {
    ASSERT_TRUE(start_read("quick").has_value());
  }
  EXPECT_EQ(store_.reads, store_.shared ? 5 : 1);
}

TEST_P(SharedReads, AnOlderPageIsCachedOnlyOnceItIsReadAgain) {
  const PageQuery older{PageQuery::Anchor::kBefore, Cursor::at(MessageId{100})};
  ASSERT_TRUE(start_read("quick", older).has_value());
  const int reads_for_page = store_.reads;

  for (int read = 1; read < 5; ++read) {
    ASSERT_TRUE(start_read("quick", older).has_value());
  }
  EXPECT_EQ(store_.reads, (store_.shared ? 5 : 2) * reads_for_page);
}

TEST_P(SharedReads, OnASharedStoreAContendedPageIsQueriedOnceInEachSpacing) {
  start_read("slow");
  start_read("slow");
  release_store();

  pass(kSpacing - 1us);
  EXPECT_EQ(store_.reads, store_.shared ? 1 : 2);
  pass(1us);
  EXPECT_EQ(store_.reads, 2);
}

TEST_P(SharedReads, AFloodOfUnequalReadsHasABoundedShareAndIsShedAlone) {
  const auto read_before = [&](std::int64_t id) -> auto& {
    return start_read("slow", {PageQuery::Anchor::kBefore, Cursor::at(MessageId{id})});
  };
  for (std::size_t id = 0; id < Channel::kConcurrentReads + Channel::kMaxWaitingReads; ++id) {
    ASSERT_FALSE(read_before(id).has_value());
  }

  EXPECT_EQ(store_.reads, Channel::kConcurrentReads);
  EXPECT_THAT(*read_before(-1), FailsWith(Code::kResourceExhausted, "'slow'"));
  EXPECT_TRUE(start_read("quick").value());
}

TEST_P(SharedReads, AFloodOfWritesIsBatchedAndShedAlone) {
  for (std::size_t count = 0; count < Channel::kMaxWaitingWrites; count += 1000) {
    start(service_->write("stuck", std::vector<Write>(1000)));
  }

  EXPECT_THAT(*start_send("stuck", "too many"), FailsWith(Code::kResourceExhausted, "'stuck'"));
  EXPECT_TRUE(start_send("quick", "hello").value());

  finish_everything();
  EXPECT_EQ(store_.applies, 12) << "one quick, one first batch, and the other 19 in pairs";
}

TEST_P(SharedReads, ASmallSendWaitsForOneTurnOfALargeBatch) {
  const auto& batch = start(service_->write("stuck", large_sends(40)));
  const auto& small = start_send("stuck", "hello");
  release_store();
  release_store();
  EXPECT_TRUE(small.value());
  EXPECT_FALSE(batch.has_value());

  finish_everything();
  EXPECT_EQ(store_.applies, 10);
  const std::vector<WriteResult> sent = must(batch.value());
  EXPECT_EQ(sent.size(), 40);
  EXPECT_TRUE(std::ranges::is_sorted(sent, {}, [](const WriteResult& one) { return one->id; }));
}

TEST_P(SharedReads, ABatchThatFailsMidwaySaysWhatBecameOfEachItem) {
  store_.failing_apply = 2;
  const std::vector<WriteResult> sent = must(*start(service_->write("quick", large_sends(12))));

  ASSERT_EQ(sent.size(), 12);
  EXPECT_TRUE(sent[3]);
  EXPECT_THAT(sent[4], FailsWith(Code::kUnknown, "the disk has gone"));
  EXPECT_THAT(sent[7], FailsWith(Code::kUnknown, "the disk has gone"));
  EXPECT_THAT(sent[8], FailsWith(Code::kUnavailable, "an earlier item"));
  EXPECT_EQ(store_.applies, 2);
}

TEST_P(SharedReads, AnAccountsChannelsAreOneTenantAndTheDefaultAccountsAreMany) {
  for (const char* channel : {"acme/a", "acme/b", "a", "b"}) {
    must(*start_send(channel, "hello"));
  }

  const TenantId acme = Tenant::of_account("acme").id();
  EXPECT_THAT(store_.tenants, ::testing::ElementsAre(acme, acme, Tenant::of_channel("a").id(),
                                                     Tenant::of_channel("b").id()));
  EXPECT_NE(store_.tenants[2], store_.tenants[3]);
}

TEST_P(SharedReads, ASendWaitsForOneTurnOfACrowdThatBeginsToFollow) {
  for (int follower = 0; follower < 3000; ++follower) {
    start(service_->changes("crowded", {}, {}));
  }
  const auto& sent = start_send("crowded", "hello");

  release_store();
  release_store();
  EXPECT_TRUE(sent.value());
  finish_everything();
  EXPECT_LE(store_.high_water_reads, 8);
}

TEST_P(SharedReads, ABusyChannelSeldomAsksASharedStoreForItsHighWater) {
  for (int count = 0; count < 10; ++count) {
    must(*start_send("quick", "hello"));
  }
  EXPECT_EQ(store_.high_water_reads, store_.shared ? 1 : 10);

  // Another node, whose clock is ahead, owns the channel for a while.
  const MessageId ahead = first_id_at(clock_.now() + 1h);
  const ChannelWrites elsewhere{.channel = "quick", .rows = {row_at(ahead)}};
  must(*start(store_.apply({&elsewhere, 1})));
  pass(HighWaterCache::kLifetime);

  EXPECT_GT(must(*start_send("quick", "back here")).id, ahead);
}

TEST_P(SharedReads, FollowingAQuietChannelNeverLeadsToAResync) {
  must(*start_send("quick", "long ago"));
  const Version first = must(*start(service_->changes("quick", {}, {}))).cursor;
  const auto poll = [&](Version after) {
    return must(*start(service_->changes("quick", {.after = Cursor::at(after)}, {})));
  };

  Version cursor = first;
  for (int day = 0; day < 30; day += 5) {
    pass(std::chrono::days(5));
    const Feed feed = poll(cursor);
    ASSERT_FALSE(feed.resync);
    cursor = feed.cursor;
  }
  EXPECT_TRUE(poll(first).resync);
}

}  // namespace
}  // namespace levee::messages
