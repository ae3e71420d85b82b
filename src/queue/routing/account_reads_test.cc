#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Counts what a query would cost on a database across the network.
class MeteredReader final : public kv::Reader {
 public:
  explicit MeteredReader(kv::Reader& stored) : stored_(stored) {}

  kv::Value get(const std::string& key) override {
    ++round_trips;
    return stored_.get(key);
  }

  std::vector<kv::Value> get_many(std::span<const std::string> keys) override {
    ++round_trips;
    return stored_.get_many(keys);
  }

  std::vector<kv::KeyValue> scan(const kv::KeyRange& range, std::size_t limit,
                                 kv::Isolation isolation) override {
    ++round_trips;
    std::vector<kv::KeyValue> rows = stored_.scan(range, limit, isolation);
    for (const kv::KeyValue& row : rows) {
      bytes_scanned += row.key.size() + row.value.size();
    }
    return rows;
  }

  std::size_t round_trips = 0;
  std::size_t bytes_scanned = 0;

 private:
  kv::Reader& stored_;
};

std::vector<std::string> names_of(const std::vector<Account>& accounts) {
  std::vector<std::string> names;
  std::ranges::transform(accounts, std::back_inserter(names), &Account::id);
  return names;
}

class AccountListing : public TiersInMemory {
 protected:
  struct Cost {
    std::size_t round_trips = 0;
    std::size_t bytes_scanned = 0;
  };

  // Of one page, in which every account has that many jobs ready.
  Cost cost_of_page(const AccountQuery& query, std::int64_t ready) {
    Cost cost;
    must(run(kv_->read([&](kv::Reader& stored) {
      MeteredReader reader(stored);
      Page<Account> page = must(locate_accounts(reader, query));
      std::vector<Account*> accounts;
      accounts.reserve(page.items.size());
      for (Account& account : page.items) {
        accounts.push_back(&account);
      }

      EXPECT_THAT(describe_accounts(reader, accounts, clock_.now(), Readahead::kOn), IsEmpty());
      for (const Account& account : page.items) {
        EXPECT_EQ(account.counts, (Counts{.ready = ready})) << account.id;
      }
      cost = {reader.round_trips, reader.bytes_scanned};
    })));
    return cost;
  }

  std::vector<Account> list_all(AccountQuery query) {
    std::vector<Account> accounts;
    do {
      Page<Account> page = must(run(service_->accounts(query)));
      EXPECT_LE(std::ssize(page.items), query.page.limit);
      std::ranges::move(page.items, std::back_inserter(accounts));
      query.page.cursor = page.cursor;
    } while (!query.page.cursor.empty());
    return accounts;
  }
};

TEST_F(AccountListing, APageOfSmallAccountsTakesFewRoundTrips) {
  flood(3000, [](std::size_t index) { return job_for(std::to_string(index)); });

  EXPECT_LE(cost_of_page({.page = {kMaxBatch}}, 1).round_trips, 25);
  EXPECT_LE(cost_of_page({.only_with_dead_jobs = true}, 0).round_trips, 25);
}

TEST_F(AccountListing, APageDoesNotReadTheJobsOfLargeAccounts) {
  constexpr std::size_t kAccounts = 20;
  constexpr std::size_t kJobsEach = 300;
  flood(kAccounts * kJobsEach, [](std::size_t index) {
    NewJob job = job_for(std::to_string(index / kJobsEach));
    job.payload.bytes = std::string(1000, '7');
    return job;
  });

  const Cost cost = cost_of_page({}, kJobsEach);
  EXPECT_LE(cost.round_trips, 3 * kAccounts + 5);
  EXPECT_LE(cost.bytes_scanned, 2 * kJobsEach * 1000);
}

TEST_F(AccountListing, AgreesWithReadingEachAccountInEveryTier) {
  std::mt19937_64 random(1);
  flood(2000, [&](std::size_t /*index*/) {
    NewJob job = job_for(std::to_string(random() % 30), std::to_string(random() % 40));
    job.delay = random() % 3 * random() % 100 * 1s;
    return job;
  });
  lease(100);
  for (const std::string id : {"1", "10", "25"}) {
    set(id, {.weight = 3});
    move(id, kGoldShard);
  }

  const std::vector<Account> listed = list_all({.page = {7}});
  EXPECT_EQ(listed.size(), 30);
  for (const Account& each : listed) {
    const Account alone = account(each.id);
    EXPECT_EQ(each.counts, alone.counts) << each.id;
    EXPECT_EQ(each.settings, alone.settings) << each.id;
    EXPECT_EQ(each.tier, alone.tier) << each.id;
  }
}

TEST_F(AccountListing, PagesOfAccountsWithDeadJobsMissNone) {
  flood(2500, [](std::size_t index) { return job_for(fmt::format("{:04}", index)); });
  for (const std::string id : {"0003", "0004", "0005", "0999", "1000", "2499"}) {
    enqueue({job_for(id, "doomed")});
    must(report(lease(1, {"doomed"}).at(0), Fail{.permanent = true}));
  }
  move("0004", kGoldShard);
  move("0006", kGoldShard);

  std::vector<std::string> ids;
  for (const Account& each : list_all({.only_with_dead_jobs = true, .page = {2}})) {
    ids.push_back(each.id);
  }
  EXPECT_THAT(ids, ElementsAre("0003", "0004", "0005", "0999", "1000", "2499"));
}

TEST_F(AccountListing, SearchAndPauseFilterAcrossPagesAndTiers) {
  flood(2500, [](std::size_t index) { return job_for(fmt::format("Shop-{:04}", index)); });
  for (const std::string id : {"Shop-0007", "Shop-1000", "Shop-2499"}) {
    set(id, {.paused = true});
  }
  move("Shop-0007", kGoldShard);
  move("Shop-0008", kGoldShard);

  EXPECT_THAT(names_of(list_all({.only_paused = true, .page = {2}})),
              ElementsAre("Shop-0007", "Shop-1000", "Shop-2499"));
  EXPECT_THAT(names_of(list_all({.only_paused = true, .search = "sHOP-2"})),
              ElementsAre("Shop-2499"));
  EXPECT_THAT(names_of(list_all({.search = "499", .page = {1}})),
              ElementsAre("Shop-0499", "Shop-1499", "Shop-2499"));
  EXPECT_LE(cost_of_page({.search = "2498"}, 1).round_trips, 25);
}

}  // namespace
}  // namespace levee::queue
