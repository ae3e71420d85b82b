// What the model test can't arrange or can't see. These run on every engine too.

#include "search/indexer/indexer.h"

#include "search/indexer/checkpoint.h"
#include "search/indexer/inbox.h"
#include "search/testing/model.h"
#include "search/testing/model_node.h"

namespace levee::search {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

// Imports messages with the IDs from 1 to `count`.
void import_numbered(ModelNode& node, const std::string& channel, std::int64_t count) {
  std::vector<messages::Import> lines;
  lines.reserve(count);
  for (std::int64_t serial = 1; serial <= count; ++serial) {
    const messages::MessageId id{serial};
    lines.push_back({.message = {id, id, "ann", fmt::format("old {}", serial)}, .has_id = true});
  }
  must(node.run(node.messages().import(channel, std::move(lines))));
}

// Lets time pass until the channel's checkpoint has reached that version.
void wait_for_checkpoint(ModelNode& node, const std::string& channel, messages::Version version) {
  node.wait_until([&] {
    node.clock.advance(std::chrono::seconds(3));
    return decode_checkpoint(node.checkpoint(channel)).value_or(Checkpoint()).through >= version;
  });
}

TEST(SearchCheckpoint, IsReadBackUnlessItIsCutShort) {
  const Checkpoint checkpoint{7, messages::Version{-2}, IdRange{.newest = messages::MessageId{5}}};
  const std::string bytes = encode_checkpoint(checkpoint);

  EXPECT_EQ(decode_checkpoint(bytes), checkpoint);
  EXPECT_EQ(decode_checkpoint(encode_checkpoint({.lineage = 7})), Checkpoint{.lineage = 7});
  EXPECT_EQ(decode_checkpoint(bytes.substr(0, bytes.size() - 1)), std::nullopt);
  EXPECT_EQ(decode_checkpoint(""), std::nullopt);
}

TEST(SearchInboxBudget, EachFloodLeavesAsMuchAsItTakes) {
  InboxBudget budget(800);
  const auto flood = [&] {
    std::size_t held = 0;
    while (budget.try_reserve(10, held)) {
      held += 10;
    }
    return held;
  };

  EXPECT_EQ(flood(), 400);
  EXPECT_EQ(flood(), 200);
  budget.release(400);
  EXPECT_EQ(flood(), 300);
}

TEST_P(SearchModel, OnlyASearchOfAnAccountWithChannelsTouchesTheIndex) {
  node_->start();
  node_->send("acme/a", "hello", "ann");

  EXPECT_EQ(node_->run(node_->indexer().cover("nobody")), std::nullopt);
  node_->erase_from_index({.subject = {.account = "bolt"}});
  EXPECT_EQ(node_->controls.opens.load(), 0);

  node_->settle("acme");
  EXPECT_THAT(node_->hits("acme"), SizeIs(1));
}

TEST_P(SearchModel, ARestartReadsOnlyWhatFollowsTheCheckpoints) {
  constexpr int kChannels = 510;      // More than a page of them.
  constexpr int kLongChannel = 2100;  // More than one scan.
  node_->start();
  import_numbered(*node_, "acme/long", kLongChannel);
  for (int channel = 0; channel < kChannels; ++channel) {
    const messages::Message message{messages::MessageId{1}, messages::Version{1}, "ann", "short"};
    node_->store.put({.channel = fmt::format("acme/{}", channel), .rows = {{message}}});
  }
  node_->settle("acme");
  EXPECT_THAT(node_->hits("acme", "short"), SizeIs(kChannels));
  wait_for_checkpoint(*node_, "acme/0", node_->send("acme/0", "live", "ann"));
  EXPECT_EQ(node_->controls.documents_of("acme"), kLongChannel + kChannels + 1);

  node_->crash();
  node_->start_without_indexer();
  import_numbered(*node_, "acme/1", 3);
  node_->crash();

  // The account is resumed without a search. The first of the three IDs was taken.
  node_->start();
  node_->wait_until(
      [&] { return node_->controls.documents_of("acme") > kLongChannel + kChannels + 1; });
  node_->settle("acme");
  EXPECT_EQ(node_->controls.documents_of("acme"), kLongChannel + kChannels + 3);
}

TEST_P(SearchModel, WritesThatOvertakeAScanWin) {
  node_->start();
  const messages::MessageId edited = node_->send("acme/a", "before", "ann");
  const messages::MessageId deleted = node_->send("acme/a", "before", "ann");

  node_->controls.hold("acme");
  EXPECT_EQ(node_->run(node_->indexer().cover("acme")), std::nullopt);
  node_->wait_until([&] { return node_->controls.held_applies > 0; });
  must(node_->run(node_->messages().write(
      "acme/a", {messages::Edit{.id = edited, .content = "after"}, messages::Delete{{deleted}}})));
  node_->controls.hold("");

  node_->settle("acme");
  EXPECT_THAT(node_->hits("acme", "before"), IsEmpty());
  EXPECT_THAT(node_->hits("acme", "after"), ElementsAre(Hit{"acme/a", edited}));
}

TEST_P(SearchModel, AStuckFloodTakesNothingFromAnotherAccount) {
  node_->buffer_bytes = 16 << 10;
  node_->start();
  for (const std::string account : {"acme", "bolt"}) {
    node_->send(account + "/a", "first", "ann");
    node_->settle(account);
  }

  node_->controls.hold("acme");
  for (int index = 0; index < 100; ++index) {
    node_->send("acme/a", "flood", "ann");
    node_->wait_until([&] { return node_->controls.held_applies > 0; });
  }
  node_->send("bolt/a", "second", "ann");
  node_->settle("bolt");
  EXPECT_THAT(node_->hits("bolt"), SizeIs(2));
  EXPECT_EQ(node_->run(node_->indexer().cover("acme")), std::nullopt);

  // What didn't fit is read from the store, and nothing else is.
  node_->controls.hold("");
  node_->settle("acme");
  EXPECT_THAT(node_->hits("acme", "flood"), SizeIs(100));
  EXPECT_EQ(node_->controls.documents_of("acme"), 101);
}

TEST_P(SearchModel, SendsGoOnWhileTheIndexFailsAndAreFoundAfterwards) {
  node_->start();
  node_->send("acme/a", "first", "ann");
  node_->settle("acme");

  node_->controls.fails_writes = true;
  node_->send("acme/a", "second", "ann");
  node_->send("acme/new", "third", "ann");
  node_->wait_until([&] { return !node_->run(node_->indexer().cover("acme")); });

  node_->controls.fails_writes = false;
  node_->settle("acme");
  EXPECT_THAT(node_->hits("acme"), SizeIs(3));
}

TEST_P(SearchModel, NewMessagesDontWaitForTheDailyVerification) {
  const auto is_feed_down = std::make_shared<std::atomic<bool>>(false);
  const auto has_failed = std::make_shared<std::atomic<bool>>(false);
  node_->store.read_fails = [is_feed_down, has_failed] {
    return *has_failed = is_feed_down->load();
  };
  node_->start();
  node_->send("acme/a", "first", "ann");
  node_->settle("acme");
  node_->send("bolt/a", "takes every channel's horizon past the checkpoint", "ann");

  *is_feed_down = true;
  node_->clock.advance(std::chrono::hours(25));
  node_->wait_until([&] { return has_failed->load(); });
  node_->send("acme/a", "meanwhile", "ann");
  node_->settle("acme");
  EXPECT_THAT(node_->hits("acme", "meanwhile"), SizeIs(1));
}

TEST_P(SearchModel, AChannelIsIndexedOnceItIsOwnedAndALateWriteOnceItIsAnnounced) {
  const auto owns_all = std::make_shared<std::atomic<bool>>(false);
  node_->owns = [owns_all](std::string_view channel) { return *owns_all || channel == "acme/own"; };
  node_->start();
  node_->send("acme/own", "own", "ann");
  node_->send("acme/gained", "gained", "ann");
  node_->settle("acme");
  EXPECT_THAT(node_->hits("acme"), SizeIs(1));

  *owns_all = true;
  node_->indexer().verify_all();
  node_->settle("acme");
  EXPECT_THAT(node_->hits("acme"), SizeIs(2));

  const messages::MessageId late{1};
  node_->store.put({.channel = "acme/own", .rows = {{{late, late, "ann", "late"}}}});
  const messages::Republish record{{{.kind = messages::ChangeRecord::Kind::kEdited, .id = late}}};
  must(node_->run(node_->messages().write("acme/own", record)));
  node_->settle("acme");
  EXPECT_THAT(node_->hits("acme", "late"), ElementsAre(Hit{"acme/own", late}));
}

TEST_P(SearchModel, TheIndexIsScrubbedSoonAfterTheStartAndAgainAfterHalfItsPeriod) {
  node_->scrub_within = std::chrono::hours(20);
  node_->start();
  node_->send("acme/a", "hello", "ann");
  node_->settle("acme");

  node_->clock.advance(std::chrono::minutes(1));
  node_->wait_until([&] { return node_->controls.expunges > 0; });
  const Time first_at = node_->clock.now();

  node_->wait_until([&] {
    node_->clock.advance(std::chrono::minutes(10));
    return node_->controls.expunges > 1;
  });
  EXPECT_GE(node_->clock.now() - first_at, std::chrono::hours(9));
}

TEST_P(SearchModel, AnErasureWaitsForAScanAndLeavesNoCheckpoint) {
  node_->start();
  node_->send("acme/kept", "kept", "ann");
  const messages::Version cutoff = node_->send("acme/erased", "secret", "ann");
  node_->controls.hold("acme");
  EXPECT_EQ(node_->run(node_->indexer().cover("acme")), std::nullopt);
  node_->wait_until([&] { return node_->controls.held_applies > 0; });

  must(node_->run(node_->messages().erase("acme/erased", {.cutoff = cutoff, .purges = true})));
  const messages::Erasure erasure{cutoff, {.channel = "acme/erased"}, cutoff};
  EXPECT_FALSE(must(node_->run(node_->indexer().erase(erasure))));
  node_->controls.hold("");
  node_->erase_from_index(erasure);
  EXPECT_THAT(node_->hits("acme", "secret"), IsEmpty());

  node_->settle("acme");
  const messages::Version last = node_->send("acme/kept", "later", "ann");
  wait_for_checkpoint(*node_, "acme/kept", last);
  EXPECT_EQ(node_->checkpoint("acme/erased"), "");

  must(node_->run(node_->messages().erase("acme/kept", {.cutoff = last, .purges = true})));
  node_->erase_from_index({last, {.account = "acme"}, last});
  EXPECT_THAT(node_->hits("acme"), IsEmpty());
  EXPECT_EQ(node_->checkpoint("acme/kept"), "");
  EXPECT_EQ(node_->run(node_->indexer().cover("acme")), std::nullopt);
}

}  // namespace
}  // namespace levee::search
