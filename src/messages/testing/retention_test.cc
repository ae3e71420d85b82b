// Retention rules on each engine, and how a node keeps its copy of the policies.

#include "messages/policy/records.h"
#include "messages/testing/conformance.h"
#include "messages/testing/forwarding_store.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

RetentionScope scope_of_channel(std::string name) {
  return {RetentionScope::Kind::kChannel, std::move(name)};
}

RetentionScope scope_of_account(std::string name) {
  return {RetentionScope::Kind::kAccount, std::move(name)};
}

TEST_P(MessageStoreConformance, AMessageLeavesEveryReadAtItsExpiryWithoutAWrite) {
  const MessageId id = id_ago(23h);
  const Message message{.id = id, .version = id, .author_id = "bob", .mentions = {"ann"}};
  const Import line{.message = message, .has_id = true};
  must(run(service_->import("a/c", {line})));
  const std::vector<Write> writes = {SetMember{.user = "ann", .read_id = kBeforeAll}, Pin{id},
                                     React{id, "up", "ann"}, Edit{.id = id, .content = "secret"}};
  must(run(service_->write("a/c", writes)));
  set_retention({scope_of_account("a"), 1});

  // Each loop has caches of its own, and the calls alternate between the loops.
  const auto expect_visible = [&](bool is_visible) {
    for (int loop = 0; loop < 2; ++loop) {
      EXPECT_EQ(must(run(service_->page("a/c", {}, describe_page)))->contains("secret"),
                is_visible);
    }
    for (int loop = 0; loop < 2; ++loop) {
      const UserChannel shown = must(run(service_->user_channels("ann", "", {}))).items.at(0);
      EXPECT_EQ(shown.last_message.has_value(), is_visible);
      EXPECT_EQ(shown.unread + shown.mentions, is_visible ? 2 : 0);
    }

    const FeedQuery since{.after = Cursor::at(predecessor(id)), .with_updates = true};
    EXPECT_EQ(must(run(service_->changes("a/c", since, {}))).changes.empty(), !is_visible);
    EXPECT_EQ(run(service_->get("a/c", id)).has_value(), is_visible);
    EXPECT_EQ(run(service_->reactors("a/c", id, "up", {})).has_value(), is_visible);
    EXPECT_EQ(must(run(service_->pins("a/c", {}))).items.empty(), !is_visible);
    EXPECT_EQ(must(run(service_->read("a/c", {}))).rows.empty(), !is_visible);
    EXPECT_EQ(must(run(service_->channel_info("a/c"))).last_message.has_value(), is_visible);
  };

  expect_visible(true);
  clock_.advance(1h + 1s);
  expect_visible(false);

  EXPECT_THAT(run(service_->write("a/c", Edit{.id = id, .content = "again"})),
              FailsWith(Code::kNotFound, "no message"));
  EXPECT_EQ(must(must(run(service_->import("a/c", {line}))).at(0)).outcome,
            ImportOutcome::kDeleted);

  EXPECT_THAT(must(run(service_->read_stored("a/c", {}))).rows, SizeIs(1));
  must(run(service_->write("a/c", Purge{successor(id)})));
  EXPECT_THAT(must(run(service_->read_stored("a/c", {}))).rows, IsEmpty());
}

TEST_P(MessageStoreConformance, NoLaterRuleBringsBackWhatHasExpired) {
  apply({.channel = "a/c", .rows = {row_at(id_ago(72h), "old"), row_at(id_ago(1h), "new")}});
  const auto page = [&] { return *must(run(service_->page("a/c", {}, describe_page))); };
  EXPECT_THAT(page(), HasSubstr("'old'"));

  const std::vector<SetRetention> changes = {{scope_of_account("a"), 2},
                                             {scope_of_channel("a/c"), 30},
                                             {scope_of_account("a"), std::nullopt},
                                             {scope_of_channel("a/c"), std::nullopt}};
  for (const SetRetention& change : changes) {
    set_retention(change);
    EXPECT_THAT(page(), Not(HasSubstr("'old'")));
  }

  clock_.advance(std::chrono::days(60));
  restart();
  EXPECT_THAT(page(), Not(HasSubstr("'old'")));
  EXPECT_THAT(page(), HasSubstr("'new'"));
}

TEST_P(MessageStoreConformance, ARuleIsRemovedOnlyIfItIsUnchanged) {
  const auto rules = [&] {
    const PoliciesPtr policies = must(run(service_->policies()));
    return std::vector(policies->rules().begin(), policies->rules().end());
  };
  set_retention({scope_of_channel("never set"), std::nullopt});
  set_retention({scope_of_channel("c"), 7});
  const RetentionRule first = rules().at(0);

  set_retention({scope_of_channel("c"), 8});
  must(run(service_->remove_retention({first})));
  ASSERT_THAT(rules(), SizeIs(1));

  must(run(service_->remove_retention({rules().front()})));
  EXPECT_THAT(rules(), IsEmpty());
  restart();
  EXPECT_THAT(rules(), IsEmpty());
}

// A store as a second node sees it.
class PolicyWatchingStore final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;

  bool is_shared() const override { return true; }

  Task<Result<std::vector<std::optional<SideRecord>>>> find_side(
      std::span<const SideKey> keys) override {
    if (is_down) {
      co_return fail(Code::kUnavailable, "the store is down");
    }
    co_return co_await ForwardingStore::find_side(keys);
  }
  Task<Result<SideSlice>> read_side(SideQuery query) override {
    ++list_reads;
    return ForwardingStore::read_side(std::move(query));
  }

  std::atomic<bool> is_down = false;
  std::atomic<int> list_reads = 0;
};

TEST_P(MessageStoreConformance, AnotherNodeHasEveryPolicyOnceItsLeaseHasEnded) {
  PolicyWatchingStore store(*store_);
  PolicyCache other(store, *loops_, clock_);
  const auto get = [&] { return block_on(loops_->at(0), other.get()); };
  const auto begin_erasure = [&] {
    return must(run(service_->begin_erasure({.subject = {.channel = "c"}})));
  };
  EXPECT_THAT(must(get())->rules(), IsEmpty());

  store.list_reads = 0;
  set_retention({scope_of_channel("c"), 7});
  clock_.advance(kPolicyLease);
  EXPECT_EQ(must(get())->days_for("c"), 7);
  EXPECT_EQ(store.list_reads, 0) << "a few changes are all in one record";

  const Version first = begin_erasure();
  for (std::size_t count = 0; count < RecentPolicies::kMaxRecords; ++count) {
    begin_erasure();
  }
  clock_.advance(kPolicyLease);
  EXPECT_NE(must(get())->find_erasure(first), nullptr);

  store.is_down = true;
  clock_.advance(kPolicyLease - 1ms);
  EXPECT_EQ(must(get())->days_for("c"), 7);
  clock_.advance(1ms);
  EXPECT_THAT(get(), FailsWith(Code::kUnavailable, "the store is down"));
  loops_->stop();
}

TEST_P(MessageStoreConformance, APurgeOfAnUnknownChannelWritesNothing) {
  set_retention({scope_of_account("default"), 1});
  EXPECT_EQ(must(run(service_->write("c", Purge{id_ago(1h)}))).id, id_ago(1h));

  EXPECT_EQ(must(run(store_->purged_before("c"))), kBeforeAll);
  EXPECT_THAT(must(run(store_->read_changes("c", kBeforeAll, 1))), IsEmpty());
  EXPECT_THAT(must(run(service_->channels("", 10))), IsEmpty());
}

}  // namespace
}  // namespace levee::messages
