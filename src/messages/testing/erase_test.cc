// An erasure's record and its turns, on each engine. src/erasure/ tests the task that makes them.

#include "messages/spaces.h"
#include "messages/testing/conformance.h"
#include "messages/testing/listings.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

Subject subject_of_user(std::string_view user) {
  return {.user = digest_of_user(user)};
}

// Records the erasure, and returns its cutoff once that has passed.
Version cutoff_of_new_erasure(Service& service, Loop& loop, ManualClock& clock, Subject subject) {
  const Version id = must(block_on(loop, service.begin_erasure({.subject = std::move(subject)})));
  clock.advance(5s);
  return must(block_on(loop, service.policies()))->find_erasure(id)->cutoff;
}

TEST_P(MessageStoreConformance, ErasuresAreListedNewestFirstAndOutlastARestart) {
  std::vector<Version> ids;
  for (const char* user : {"ann", "bob", "cat"}) {
    ids.push_back(must(run(service_->begin_erasure({subject_of_user(user), "begun"}))));
  }
  const PoliciesPtr unsealed = must(run(service_->policies()));
  must(run(service_->update_erasure({ids[0], "halfway"})));
  EXPECT_EQ(must(run(service_->policies())), unsealed);
  must(run(service_->update_erasure({.id = ids[1], .task = "sealed", .seals = true})));
  restart();

  std::vector<std::string> tasks;
  for (StoredTask& stored :
       all_items(2, [&](const ListQuery& query) { return run(service_->erasure_tasks(query)); })) {
    tasks.push_back(std::move(stored.task));
  }
  EXPECT_THAT(tasks, ElementsAre("begun", "sealed", "halfway"));
  EXPECT_EQ(must(run(service_->erasure_task(ids[0]))), "halfway");

  const PoliciesPtr policies = must(run(service_->policies()));
  EXPECT_EQ(policies->find_erasure(ids[0])->sealed, std::nullopt);
  EXPECT_GE(policies->find_erasure(ids[1])->sealed, policies->find_erasure(ids[1])->cutoff);
  EXPECT_THAT(must(run(service_->channels("", 10))), IsEmpty());

  EXPECT_THAT(run(service_->erasure_task(Version{1})), FailsWith(Code::kNotFound, "no erasure"));
  EXPECT_THAT(run(service_->update_erasure({})), FailsWith(Code::kNotFound, "no erasure"));
  EXPECT_THAT(run(service_->begin_erasure({})), FailsWith(Code::kInvalidArgument, "of a user"));
}

TEST_P(MessageStoreConformance, AnEraseLeavesNoFingerprintEvenInAMarkerOrAnExpiredRow) {
  const Row expired = row_at(id_ago(72h));
  const Row deleted = row_at(id_ago(2h));
  const Row live = row_at(id_ago(1h));
  apply({.rows = {expired, deleted, live}});
  must(run(service_->write("c", Delete{{deleted.message.id}})));
  set_retention({{RetentionScope::Kind::kChannel, "c"}, 1});

  const Erase write{.cutoff = id_ago(1s),
                    .ids = {expired.message.id, deleted.message.id, live.message.id}};
  EXPECT_EQ(must(run(service_->erase("c", write))).messages, 2);
  EXPECT_EQ(must(run(service_->erase("c", write))).messages, 0);

  const std::vector<Row> rows = read_all("c", {.limit = 10, .with_markers = true});
  EXPECT_EQ(rows.size(), 3);
  for (const Row& row : rows) {
    EXPECT_TRUE(row.deleted);
    EXPECT_EQ(row.origin, std::nullopt);
  }
}

TEST_P(MessageStoreConformance, AnEraseOfLargeMessagesTakesSeveralTurns) {
  ChannelWrites writes;
  Erase write{.cutoff = id_ago(1s)};
  for (int index = 0; index < 70; ++index) {
    writes.rows.push_back(row_at(id_ago(1h, index), std::string(20'000, 'x')));
    write.ids.push_back(writes.rows.back().message.id);
  }
  apply(std::move(writes));

  EXPECT_EQ(must(run(service_->erase("c", write))).messages, 70);
  EXPECT_THAT(read_all("c"), IsEmpty());
}

TEST_P(MessageStoreConformance, AnEraseKeepsWhatWasWrittenAfterItsCutoff) {
  const MessageId id = must(run(service_->write("c", Send{.message = {.author_id = "bob"}}))).id;
  must(run(service_->write("c", {React{id, "old", "ann"}, SetMember{"ann"}})));
  const Version cutoff =
      cutoff_of_new_erasure(*service_, loops_->at(0), clock_, subject_of_user("ann"));
  must(run(service_->write("c", {React{id, "new", "ann"}, MarkRead{"ann", kAfterAll}})));
  EXPECT_TRUE(must(run(service_->is_member("c", "ann"))));

  const Erase write{
      .cutoff = cutoff,
      .side = {reaction_key("c", id, "old", "ann"), reaction_key("c", id, "new", "ann"),
               member_key("c", "ann"), membership_key("ann", "c"), summary_key("c", id)}};
  const Erased erased = must(run(service_->erase("c", write)));
  EXPECT_EQ(erased.reactions, 1);
  EXPECT_EQ(erased.memberships, 1);
  EXPECT_THAT(must(run(service_->get("c", id))).summary.reactions, ElementsAre(Reaction{"new", 1}));
  for (int loop = 0; loop < 2; ++loop) {
    EXPECT_FALSE(must(run(service_->is_member("c", "ann"))));
  }

  must(run(service_->write("c", SetMember{"ann"})));
  EXPECT_EQ(must(run(service_->erase("c", write))).memberships, 0);
}

TEST_P(MessageStoreConformance, ABlindedNonceStillRefusesARepeatedSend) {
  const Send send{.message = {.author_id = "ann", .content = "secret"}, .nonce = "landed"};
  const Send lost{.message = send.message, .nonce = "its row never landed"};
  const MessageId id = must(run(service_->write("c", send))).id;
  const std::vector<NonceRecord> nonces = {{{"ann", *send.nonce}, id},
                                           {{"ann", *lost.nonce}, id_ago(1s)}};

  const Version cutoff =
      cutoff_of_new_erasure(*service_, loops_->at(0), clock_, subject_of_user("ann"));
  must(run(service_->erase("c", {.cutoff = cutoff, .ids = {id}, .nonces = nonces})));
  const ChannelWrites plain{.channel = "c", .nonces = nonces};
  must(run(store_->drop({&plain, 1})));

  EXPECT_THAT(run(service_->write("c", send)), FailsWith(Code::kNotFound, "deleted"));
  EXPECT_THAT(run(service_->write("c", lost)), FailsWith(Code::kNotFound, "deleted"));
  EXPECT_GT(must(run(service_->write("c", Send{send.message, "another"}))).id, cutoff);
}

TEST_P(MessageStoreConformance, AnImportBringsBackNothingThatAnErasureCovers) {
  const MessageId first = id_ago(1h);
  const auto line_of = [&](std::string author, std::string content) {
    return Import{.message = {first, first, std::move(author), std::move(content)}};
  };
  const auto import = [&](Import line) {
    return must(must(run(service_->import("c", {std::move(line)}))).at(0));
  };
  const MessageId kept = import(line_of("bob", "kept")).id;
  const MessageId deleted = import(line_of("bob", "deleted")).id;
  must(run(service_->write("c", Delete{{deleted}})));

  const Version cutoff =
      cutoff_of_new_erasure(*service_, loops_->at(0), clock_, subject_of_user("ann"));
  must(run(service_->erase("c", {.cutoff = cutoff, .ids = {deleted}})));

  EXPECT_EQ(import(line_of("ann", "secret")).outcome, ImportOutcome::kDeleted);
  EXPECT_EQ(import(line_of("bob", "deleted")).outcome, ImportOutcome::kDeleted);
  EXPECT_EQ(import(line_of("bob", "kept")).outcome, ImportOutcome::kAlreadyThere);

  for (const char* user : {"ann", "bob"}) {
    must(run(service_->write("c", {React{kept, user, user, true, /*is_import=*/true},
                                   SetMember{.user = user, .is_import = true}})));
  }
  EXPECT_THAT(must(run(service_->get("c", kept))).summary.reactions,
              ElementsAre(Reaction{"bob", 1}));
  EXPECT_THAT(must(run(service_->members("c", {}))).items, ElementsAre(Member{"bob", kept}));
}

class ErasureListener final : public OutboxListener {
 public:
  void on_entries(std::string_view /*channel*/, std::vector<OutboxEntry> /*entries*/) override {}
  void on_erased(std::string_view /*channel*/, Version through) override { erased = through; }

  std::atomic<Version> erased = kBeforeAll;
};

TEST_P(MessageStoreConformance, AChannelsEraseTakesItsMessagesJobsAndMetadataUpToTheCutoff) {
  ErasureListener listener;
  service_->listen_to_outbox(listener);
  must(run(service_->write("c", {Send{.jobs = "old"}, SetMetadata{"{}"}})));
  const Version cutoff = cutoff_of_new_erasure(*service_, loops_->at(0), clock_, {.channel = "c"});
  const MessageId later = must(run(service_->write("c", Send{.jobs = "new"}))).id;

  must(run(service_->erase("c", {.cutoff = cutoff, .purges = true, .side = {metadata_key("c")}})));
  EXPECT_EQ(listener.erased.load(), cutoff);
  EXPECT_EQ(must(run(service_->channel_info("c"))).metadata, "");

  const std::vector<Row> rows = read_all("c");
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].message.id, later);

  const std::vector<OutboxEntry> entries = must(run(service_->read_outbox("c", {}))).items;
  ASSERT_EQ(entries.size(), 1);
  EXPECT_EQ(entries[0].jobs, "new");

  const Feed feed = must(run(service_->changes("c", {.after = Cursor::at(later)}, {})));
  ASSERT_EQ(feed.changes.size(), 1);
  EXPECT_EQ(feed.changes[0].type, Change::Type::kPurged);
  EXPECT_EQ(feed.changes[0].id, successor(cutoff));
}

}  // namespace
}  // namespace levee::messages
