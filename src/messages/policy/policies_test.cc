#include "messages/policy/policies.h"

#include <absl/strings/escaping.h>

#include "messages/policy/records.h"
#include "messages/spaces.h"
#include "messages/testing/conformance.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ScopeKind = RetentionScope::Kind;

constexpr Version kEarly{10};
constexpr Version kCutoff{20};
constexpr Version kSeal{30};

Erasure sealed_erasure_of(Subject subject) {
  return {.id = kCutoff, .subject = std::move(subject), .cutoff = kCutoff, .sealed = kSeal};
}

// The matcher and the index must agree.
bool erases(const Subject& subject, const SideRecord& record) {
  ChannelWrites writes{.channel = record.key.list.scope, .side = {record}};
  const bool is_taken = !Policies({}, {sealed_erasure_of(subject)}).take_erased(writes).empty();

  EXPECT_NE(is_taken, !writes.side.empty());
  EXPECT_EQ(ErasureMatcher(sealed_erasure_of(subject)).covers(record), is_taken);
  return is_taken;
}

TEST(Policies, AChannelsRuleWinsUntilItIsCleared) {
  const Time now = ManualClock::kStart + 1ms;
  const auto days_ago = [](int days) {
    return first_id_at(ManualClock::kStart + 1s - std::chrono::days(days));
  };
  const Policies policies({{{ScopeKind::kChannel, "acme/long"}, 90},
                           {{ScopeKind::kChannel, "acme/lengthened"}, 90, days_ago(5)},
                           {{ScopeKind::kChannel, "acme/cleared"}, std::nullopt, days_ago(60)},
                           {{ScopeKind::kChannel, "ancient"}, kMaxRetentionDays},
                           {{ScopeKind::kAccount, "acme"}, 30}},
                          {});

  EXPECT_EQ(policies.expired_before("acme/other", now), days_ago(30));
  EXPECT_EQ(policies.expired_before("acme/long", now), days_ago(90));
  EXPECT_EQ(policies.expired_before("acme/lengthened", now), days_ago(5));
  EXPECT_EQ(policies.expired_before("acme/cleared", now), days_ago(30));
  EXPECT_EQ(policies.expired_before("ancient", now), kBeforeAll);
  EXPECT_EQ(policies.expired_before("acme", now), kBeforeAll) << "a channel of 'default'";

  EXPECT_EQ(policies.days_for("acme/long"), 90);
  EXPECT_EQ(policies.days_for("acme/cleared"), 30);
  EXPECT_EQ(policies.days_for("other/c"), std::nullopt);
  EXPECT_EQ(policies.rules().front().scope.name, "acme");
}

TEST(Policies, AUsersErasureCoversTheKeysThatNameThem) {
  const Subject ann{.user = digest_of_user("ann"), .account = "acme"};
  for (const SideKey& key :
       {reaction_key("acme/c", kEarly, "up", "ann"), member_key("acme/c", "ann"),
        membership_key("ann", "acme/c"), mention_key("acme/c", "ann", kEarly)}) {
    EXPECT_TRUE(erases(ann, {key, kCutoff, ""}));
    EXPECT_FALSE(erases(ann, {key, successor(kCutoff), ""}));
    EXPECT_TRUE(erases(ann, {key, kSeal}));
    EXPECT_FALSE(erases(ann, {key, successor(kSeal)}));
  }

  for (const SideKey& key : {member_key("acme/c", "bob"), membership_key("ann", "other/c"),
                             metadata_key("acme/c"), summary_key("acme/c", kEarly)}) {
    EXPECT_FALSE(erases(ann, {key, kEarly, ""}));
  }
}

TEST(Policies, AnAccountsErasureCoversItsChannelsRecordsInAnyScope) {
  const Subject acme{.account = "acme"};
  EXPECT_TRUE(erases(acme, {membership_key("ann", "acme/c"), kEarly, ""}));
  EXPECT_TRUE(erases(acme, {unfinished_key("acme/c"), kEarly, ""}));
  EXPECT_FALSE(erases(acme, {membership_key("acme/ann", "c"), kEarly, ""}));

  EXPECT_TRUE(erases(acme, {outbox_key("acme/c", kEarly), successor(kSeal), "settled in part"}));
  EXPECT_FALSE(erases(acme, {outbox_key("acme/c", kSeal), kSeal}));
}

TEST(Policies, NoErasureCoversTheStoresOwnRecords) {
  for (const Subject& subject : {Subject{.account = "default"}, Subject{.channel = "*"}}) {
    EXPECT_TRUE(erases(subject, {metadata_key("*"), kEarly, "{}"}));
    EXPECT_FALSE(erases(subject, {erasure_key(kEarly), kEarly, ""}));
    EXPECT_FALSE(erases(subject, uncounted_replies_record()));
  }
}

TEST(Policies, OnlyASealedErasureTakesRecordsAndItLeavesMarkersAndBlindedNonces) {
  Erasure erasure = sealed_erasure_of({.user = digest_of_user("u1")});
  const Row marker = row_at(Version{11}).deleted_at(kCutoff);
  const NonceRecord nonce{{"u1", "secret"}, kEarly};
  const NonceRecord blinded{blind(nonce.nonce), kEarly};
  ChannelWrites writes{
      .channel = "c", .rows = {row_at(kEarly), marker, row_at(kSeal)}, .nonces = {nonce, blinded}};

  erasure.sealed.reset();
  EXPECT_TRUE(Policies({}, {erasure}).take_erased(writes).empty());
  EXPECT_EQ(Policies({}, {erasure}).erased_through("c", "u1"), kCutoff);
  EXPECT_EQ(Policies({}, {erasure}).erased_through("c", std::nullopt), kBeforeAll);
  EXPECT_TRUE(ErasureMatcher(erasure).covers("c", marker)) << "it has a fingerprint";

  erasure.sealed = kSeal;
  const ChannelWrites taken = Policies({}, {erasure}).take_erased(writes);
  EXPECT_THAT(taken.rows, ElementsAre(row_at(kEarly)));
  EXPECT_THAT(writes.rows, ElementsAre(marker, row_at(kSeal)));
  EXPECT_THAT(taken.nonces, ElementsAre(nonce));
  EXPECT_THAT(writes.nonces, ElementsAre(blinded));
  EXPECT_THAT(blinded.nonce.author_id + blinded.nonce.text, Not(HasSubstr("secret")));
}

// Users' stores hold these bytes, so a change to them needs an upgrade step.
TEST(Policies, RecordsKeepTheirBytesAndAreReadBack) {
  const auto hex = [](const std::string& bytes) { return absl::BytesToHexString(bytes); };

  const RetentionRule rule{{ScopeKind::kChannel, "c"}, 30, kEarly};
  EXPECT_EQ(hex(encode_rule(rule)), "0201631e800000000000000a");
  EXPECT_EQ(hex(rule_key(rule.scope).key),
            "67f008a37d381d7a4ba30910232b2c5b0937354176a197c4831e04efc9a702f2");
  EXPECT_EQ(decode_rule(encode_rule(rule)), rule);
  EXPECT_EQ(decode_rule("junk"), std::nullopt);

  const Erasure erasure = sealed_erasure_of({.user = digest_of_user("abc"), .account = "a"});
  EXPECT_EQ(hex(encode_erasure(erasure)),
            "20ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
            "0161008000000000000014800000000000001e");
  EXPECT_EQ(decode_erasure(erasure_key(erasure.id).key, encode_erasure(erasure)), erasure);
  EXPECT_EQ(decode_erasure(encode_id(kCutoff), encode_erasure({})), std::nullopt);

  const RecentPolicies recent{kEarly, {{{rule_list(), "k"}, kCutoff}}};
  EXPECT_EQ(hex(encode_recent_policies(recent)),
            "800000000000000a0572756c6573016b09800000000000001401");
  EXPECT_EQ(decode_recent_policies(encode_recent_policies(recent)), recent);
  EXPECT_EQ(blind({"a", "n"}).text,
            "f823503da408e7853be0b61f62b248c9bfa4e386ba1367aa242b8b8a13f1615d");
}

}  // namespace
}  // namespace levee::messages
