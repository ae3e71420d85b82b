// How the service treats an index that lags or fails. testing/model.h has real indexes.

#include "search/service.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "messages/spaces.h"
#include "search/reach.h"

namespace levee::search {
namespace {

Failure never_searched() {
  return fail(Code::kUnavailable, "a search has no use for this");
}

// Has only the reads that a search makes. Tests change its members directly.
class SearchedStore final : public messages::LiveStore {
 public:
  template <class T>
  using Found = Task<Result<std::vector<std::optional<T>>>>;
  using Names = Task<Result<std::vector<std::string>>>;

  Found<messages::Row> find(std::string_view channel,
                            std::span<const messages::MessageId> ids) override {
    ++finds;
    if (is_down) {
      co_return fail(Code::kUnavailable, "the store is down");
    }
    co_return look_up(rows[std::string(channel)], ids);
  }

  Found<messages::SideRecord> find_side(std::span<const messages::SideKey> keys) override {
    co_return look_up(side, keys);
  }

  Task<Result<messages::SideSlice>> read_side(messages::SideQuery query) override {
    messages::SideSlice slice;
    for (const auto& [key, record] : side) {
      if (key.list == query.list && key.key >= query.from &&
          (query.to.empty() || key.key < query.to)) {
        slice.records.push_back(record);
      }
    }
    co_return slice;
  }

  Names account_channels(std::string_view account, std::string_view /*after*/,
                         std::size_t limit) override {
    std::vector<std::string> names;
    for (const auto& [channel, unused] : rows) {
      if (account_of(channel) == account && names.size() < limit) {
        names.push_back(channel);
      }
    }
    co_return names;
  }

  bool is_shared() const override { return false; }
  Task<Result<messages::MessageId>> purged_before(std::string_view /*channel*/) override {
    co_return messages::kBeforeAll;
  }

  Task<Result<>> apply(std::span<const messages::ChannelWrites> /*writes*/) override {
    co_return never_searched();
  }
  Task<Result<messages::Version>> high_water(std::string_view /*channel*/) override {
    co_return never_searched();
  }
  Found<messages::MessageId> find_nonces(std::string_view /*channel*/,
                                         std::span<const messages::Nonce> /*nonces*/) override {
    co_return never_searched();
  }
  Task<Result<messages::RowSlice>> read(std::string_view /*channel*/,
                                        messages::RowQuery /*query*/) override {
    co_return never_searched();
  }
  Task<Result<std::vector<messages::ChangeRecord>>> read_changes(std::string_view /*channel*/,
                                                                 messages::Version /*after*/,
                                                                 std::size_t /*limit*/) override {
    co_return never_searched();
  }
  Names channels(std::string_view /*after*/, std::size_t /*limit*/) override {
    co_return never_searched();
  }

  std::map<std::string, std::map<messages::MessageId, messages::Row>> rows;
  std::map<messages::SideKey, messages::SideRecord> side;
  int finds = 0;
  bool is_down = false;

 private:
  template <class Key, class Value>
  static std::vector<std::optional<Value>> look_up(const std::map<Key, Value>& values,
                                                   std::span<const Key> keys) {
    std::vector<std::optional<Value>> found(keys.size());
    for (std::size_t index = 0; index < keys.size(); ++index) {
      if (values.contains(keys[index])) {
        found[index] = values.at(keys[index]);
      }
    }
    return found;
  }
};

// The worst index: it proposes all that it has in a query's channels, whatever the words and the
// author. It also covers every account but those that are `lagging`.
class CarelessIndex final : public Index, public Coverage {
 public:
  using Names = Task<Result<std::vector<std::string>>>;

  Task<std::optional<IndexId>> cover(std::string_view account) override {
    covered.emplace(account);
    co_return lagging.contains(std::string(account)) ? std::nullopt : std::optional(IndexId{1});
  }

  Task<Result<Hits>> find(const IndexQuery& query) override {
    EXPECT_TRUE(covered.contains(query.account));
    queries.push_back(query);
    if (query.account == failing_account) {
      co_return fail(Code::kUnavailable, "the index is down");
    }

    Hits found{.index = id};
    for (const Hit& hit : hits) {
      if (found.hits.size() < query.limit && account_of(hit.channel) == query.account &&
          (query.channels.empty() || std::ranges::count(query.channels, hit.channel) > 0) &&
          (!query.after || comes_before(*query.after, hit))) {
        found.hits.push_back(hit);
      }
    }
    co_return found;
  }

  Task<Result<IndexId>> open() override { co_return never_searched(); }
  Task<Result<>> apply(IndexId /*expected*/, std::span<const ChannelUpdate> /*updates*/) override {
    co_return never_searched();
  }
  Task<Result<>> commit() override { co_return never_searched(); }
  Names accounts(std::string_view /*after*/, std::size_t /*limit*/) override {
    co_return never_searched();
  }
  Names channels(std::string_view /*account*/, std::string_view /*after*/,
                 std::size_t /*limit*/) override {
    co_return never_searched();
  }
  Names checkpoints(std::span<const std::string> /*channels*/) override {
    co_return never_searched();
  }
  Task<Result<>> erase(const messages::Subject& /*subject*/,
                       messages::Version /*cutoff*/) override {
    co_return never_searched();
  }
  Task<Result<>> expunge(std::stop_token /*stop*/) override { co_return never_searched(); }

  std::set<Hit, decltype(&comes_before)> hits{comes_before};
  IndexId id{1};
  std::set<std::string> lagging;
  std::string failing_account;

  std::set<std::string> covered;
  std::vector<IndexQuery> queries;
};

class SearchService : public ::testing::Test {
 protected:
  using Places = std::vector<std::string>;

  ~SearchService() override { loops_.stop(); }

  messages::Row& add(const std::string& channel, std::int64_t number, std::string content = "fox") {
    const messages::MessageId id{number};
    index_.hits.insert({channel, id});
    return store_.rows[channel][id] = {
               .message = {
                   .id = id, .version = id, .author_id = "ann", .content = std::move(content)}};
  }

  void put(const messages::SideKey& key, std::string value) {
    store_.side[key] = {.key = key, .version = messages::Version{1}, .value = std::move(value)};
  }

  void join(std::string_view user, std::string_view channel) {
    put(messages::membership_key(user, channel), messages::encode_id(messages::kBeforeAll));
  }

  Result<Results> ask(const Request& request) {
    return block_on(loops_.at(0), service_.search(request));
  }

  // As in "a/x:3", from all the pages.
  Places places(Request request) {
    Places found;
    do {
      const Results page = must(ask(request));
      EXPECT_LE(page.matches.size(), request.limit);
      for (const Match& match : page.matches) {
        found.push_back(fmt::format("{}:{}", match.channel, messages::number(match.message.id)));
      }
      request.after = page.next;
    } while (request.after);
    return found;
  }

  ManualClock clock_{SystemClock().now()};
  Loops loops_{1};
  Metrics metrics_;
  SearchedStore store_;
  CarelessIndex index_;
  messages::Service messages_{store_, loops_, clock_, metrics_, {}};
  Service service_{messages_, index_, index_};
};

TEST_F(SearchService, GivesOnlyWhatTheStoreConfirms) {
  add("a/x", 1);
  add("a/x", 2, "edited");
  add("a/x", 3).deleted = true;
  add("a/x", 4).message.author_id = "bob";
  index_.hits.insert({"a/x", messages::MessageId{5}});

  EXPECT_EQ(places({.text = "fox", .account = "a"}), (Places{"a/x:4", "a/x:1"}));
  EXPECT_EQ(places({.text = "fox", .account = "a", .author_id = "ann"}), Places{"a/x:1"});
}

TEST_F(SearchService, AsksTheIndexForTheWiderQueryAndMatchesTheFullOne) {
  add("a/x", 1, "red fox");
  add("a/x", 2, "fox red");
  const IdRange ids{messages::MessageId{1}, messages::MessageId{9}};

  EXPECT_EQ(places({.text = "red-fo*", .account = "a", .author_id = "ann", .ids = ids}),
            Places{"a/x:1"});
  ASSERT_EQ(index_.queries.size(), 1U);
  EXPECT_EQ(index_.queries[0].query, parse_query("red fo*"));
  EXPECT_EQ(index_.queries[0].author, messages::digest_of_user("ann"));
  EXPECT_EQ(index_.queries[0].ids, ids);
}

TEST_F(SearchService, FindsAllForBlankTextAndNothingForPunctuation) {
  add("a/x", 1);
  add("a/x", 2, "!!!");

  EXPECT_EQ(places({.text = " ", .account = "a"}), (Places{"a/x:2", "a/x:1"}));
  EXPECT_EQ(places({.text = "-fox", .account = "a"}), Places{"a/x:2"});
  EXPECT_EQ(places({.text = "!!!", .account = "a"}), Places{});
}

TEST_F(SearchService, AddsSummaries) {
  add("a/x", 1);
  put(messages::summary_key("a/x", messages::MessageId{1}),
      messages::encode_summary({.pin = messages::SummaryRecord::PinState::kPinned}));

  EXPECT_TRUE(must(ask({.account = "a"})).matches.at(0).message.summary.is_pinned);
}

TEST_F(SearchService, MergesAccountsInOrderAtEveryPageSize) {
  add("a/x", 1);
  add("b/x", 2);
  add("a/x", 3);
  add("b/x", 3);
  add("plain", 3);
  add("a/unasked", 4);
  add("b/x", 5, "dog");
  add("a/y", 6);

  for (std::size_t limit = 1; limit <= 7; ++limit) {
    EXPECT_EQ(
        places({.text = "fox", .channels = {"plain", "a/x", "b/x", "a/y", "a/x"}, .limit = limit}),
        (Places{"a/y:6", "a/x:3", "b/x:3", "plain:3", "b/x:2", "a/x:1"}));
  }
}

TEST_F(SearchService, KeepsAUserToTheirChannels) {
  add("a/x", 3);
  add("a/secret", 2);
  add("b/x", 1);
  join("ann", "a/x");
  join("ann", "b/x");

  EXPECT_EQ(places({.user = "ann"}), (Places{"a/x:3", "b/x:1"}));
  EXPECT_EQ(places({.user = "ann", .account = "a"}), Places{"a/x:3"});
  EXPECT_EQ(places({.channels = {"a/secret", "b/x"}, .user = "ann"}), Places{"b/x:1"});
  EXPECT_EQ(places({.channels = {"a/secret", "b/x"}, .user = "ann", .account = "a"}), Places{});
  EXPECT_EQ(places({.user = "stranger", .account = "a"}), Places{});
}

TEST_F(SearchService, RefusesNoPlaceAndTooManyAccounts) {
  for (std::size_t account = 0; account <= kMaxAccounts; ++account) {
    join("ann", fmt::format("{}/x", account));
  }

  EXPECT_THAT(ask({.user = "ann"}), FailsWith(Code::kFailedPrecondition, "101 accounts"));
  EXPECT_THAT(ask({.text = "fox"}), FailsWith(Code::kInvalidArgument, "needs a channel"));
  EXPECT_TRUE(index_.covered.empty());
}

TEST_F(SearchService, IsIndexingUnlessTheCoveredIndexGaveAllHits) {
  add("a/x", 1);
  add("b/x", 2);
  index_.lagging = {"b"};
  EXPECT_FALSE(must(ask({.account = "a"})).is_indexing);
  EXPECT_TRUE(must(ask({.channels = {"a/x", "b/x"}})).is_indexing);

  index_.id = IndexId{2};
  EXPECT_TRUE(must(ask({.account = "a"})).is_indexing);
}

TEST_F(SearchService, AnswersForAnAccountWithoutChannelsByItself) {
  index_.lagging = {"empty"};
  const Results results = must(ask({.text = "fox", .account = "empty"}));

  EXPECT_TRUE(results.matches.empty());
  EXPECT_FALSE(results.is_indexing);
  EXPECT_FALSE(results.next);
  EXPECT_TRUE(index_.queries.empty());
}

TEST_F(SearchService, FailsRatherThanGiveAPartOfTheAnswer) {
  add("a/x", 1);
  add("b/x", 2);
  index_.failing_account = "b";
  EXPECT_THAT(ask({.channels = {"a/x", "b/x"}}), FailsWith(Code::kUnavailable, "index is down"));

  store_.is_down = true;
  EXPECT_THAT(ask({.account = "a"}), FailsWith(Code::kUnavailable, "store is down"));
}

TEST_F(SearchService, FillsAPageWithOneQueryAndOneReadOfEachChannel) {
  for (int id = 1; id <= 50; ++id) {
    add(fmt::format("a/{}", id % 5), id);
  }

  const Results first = must(ask({.text = "fox", .account = "a"}));
  EXPECT_EQ(first.matches.size(), kDefaultLimit);
  EXPECT_EQ(index_.queries.size(), 1U);
  EXPECT_EQ(store_.finds, 5);

  const Results last = must(ask({.text = "fox", .account = "a", .after = first.next}));
  EXPECT_EQ(last.matches.size(), kDefaultLimit);
  EXPECT_FALSE(last.next);
}

TEST_F(SearchService, EndsAPageAfterManyStaleHits) {
  add("a/x", 1);
  for (std::size_t id = 2; id < kMaxCandidates + 10; ++id) {
    add("a/x", id).deleted = true;
  }
  const Request request{.text = "fox", .account = "a", .limit = 1};

  const Results first = must(ask(request));
  EXPECT_TRUE(first.matches.empty());
  EXPECT_EQ(first.next, (Hit{"a/x", messages::MessageId{10}}));
  EXPECT_LT(index_.queries.size(), 10U);
  EXPECT_EQ(places(request), Places{"a/x:1"});
}

TEST_F(SearchService, EndsAPageOfLargeMessagesEarly) {
  for (int id = 1; id <= 30; ++id) {
    add("a/x", id, "fox" + std::string(messages::kMaxContentBytes - 3, '.'));
  }
  const Request request{.text = "fox", .account = "a", .limit = kMaxLimit};

  EXPECT_EQ(must(ask(request)).matches.size(),
            messages::kMaxReplyBytes / messages::kMaxContentBytes);
  EXPECT_EQ(places(request).size(), 30U);
}

TEST_F(SearchService, EndsAPageOfCostlyMatchesEarly) {
  for (int id = 1; id <= 20; ++id) {
    add("a/x", id, std::string(messages::kMaxContentBytes, '.'));
  }
  Request request{.account = "a"};
  for (int word = 0; word < 200; ++word) {
    request.text += fmt::format("-{} ", word);
  }

  EXPECT_LT(must(ask(request)).matches.size(), 20U);
  EXPECT_EQ(places(request).size(), 20U);
}

}  // namespace
}  // namespace levee::search
