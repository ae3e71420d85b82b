#include "erasure/sweep.h"

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "messages/spaces.h"
#include "messages/testing/conformance.h"
#include "stores/opener.h"

namespace levee::erasure {
namespace {

using messages::MessageId;
using messages::SideRecord;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// In the channel "c", messages 1 and 2 are purged, 3 is deleted, 4 is live, and 5 is unknown.
class Sweeps : public ::testing::Test {
 protected:
  void SetUp() override {
    apply({.rows = {messages::row_at(id(3)).deleted_at(id(6)), messages::row_at(id(4))},
           .purge_before = id(3)});
  }

  MessageId id(int counter) const {
    return MessageId{number(messages::first_id_at(ManualClock::kStart)) + counter};
  }

  SideRecord reaction(int message, std::string_view user = "u1", int version = 7) const {
    return {messages::reaction_key("c", id(message), "+", user), id(version), ""};
  }
  SideRecord mention(int message) const {
    return {messages::mention_key("c", "u1", id(message)), id(message), ""};
  }
  SideRecord reply(int parent, int message) const {
    return {messages::reply_key("c", id(parent), id(message)), id(7), ""};
  }
  SideRecord summary(int message, int last_reply) const {
    return {messages::summary_key("c", id(message)), id(7),
            messages::encode_summary({1, id(last_reply), id(last_reply)})};
  }

  void apply(messages::ChannelWrites writes) {
    writes.channel = "c";
    must(run_to_end(loop_, store_->apply({&writes, 1})));
  }

  void sweep(std::vector<messages::Erasure> erasures, Sweep::Orphans orphans) {
    Sweep pass(store_,
               std::make_shared<const messages::Policies>(std::vector<messages::RetentionRule>(),
                                                          std::move(erasures)),
               orphans);
    while (!must(run_to_end(loop_, pass.step()))) {
    }
  }

  std::vector<SideRecord> still_stored(std::vector<SideRecord> records) {
    std::erase_if(records, [&](const SideRecord& record) {
      return !must(run_to_end(loop_, store_->find_side({&record.key, 1}))).front();
    });
    return records;
  }

  TemporaryFolder data_;
  ManualClock clock_;
  Metrics metrics_;
  Loop loop_;
  stores::Opener opener_{{.data = data_.path().string()}, clock_, metrics_};
  std::shared_ptr<messages::MessageStore> store_ =
      must(opener_.open_messages(must(opener_.resolve("")), /*may_create=*/true));
};

TEST_F(Sweeps, DropOrphansAndNothingThatAReadMayNeed) {
  std::vector orphans = {reaction(1), reaction(3), mention(2),
                         mention(3),  reply(1, 2), summary(1, 2)};
  for (int user = 0; user < 1200; ++user) {
    orphans.push_back(reaction(2, std::to_string(user)));
  }
  const std::vector needed = {reaction(4), reaction(5),   mention(4),   reply(2, 4),
                              reply(4, 1), summary(2, 4), summary(3, 4)};
  apply({.side = orphans});
  apply({.side = needed});

  sweep({}, Sweep::Orphans::kKept);
  EXPECT_EQ(still_stored(orphans), orphans);

  sweep({}, Sweep::Orphans::kDropped);
  EXPECT_THAT(still_stored(orphans), IsEmpty());
  EXPECT_EQ(still_stored(needed), needed);
}

TEST_F(Sweeps, DropAnErasedUsersOldRecordsOnceTheErasureIsSealed) {
  const SideRecord others = reaction(4, "u2");
  const SideRecord newer = reaction(5, "u1", 20);
  const std::vector<SideRecord> records = {
      reaction(4), {messages::member_key("c", "u1"), id(11), std::nullopt}, others, newer};
  const std::vector<messages::Nonce> nonces = {{"u1", "n"}, {"u2", "n"}};
  apply({.nonces = {{nonces[0], id(3)}, {nonces[1], id(4)}}, .side = records});

  messages::Erasure erasure{
      .id = id(10), .subject = {.user = messages::digest_of_user("u1")}, .cutoff = id(10)};
  sweep({erasure}, Sweep::Orphans::kKept);
  EXPECT_EQ(still_stored(records), records);

  erasure.sealed = id(12);
  sweep({erasure}, Sweep::Orphans::kKept);
  EXPECT_THAT(still_stored(records), ElementsAre(others, newer));
  EXPECT_THAT(must(run_to_end(loop_, store_->find_nonces("c", nonces))),
              ElementsAre(std::nullopt, id(4)));
}

}  // namespace
}  // namespace levee::erasure
