#include "engines/rocksdb/committer.h"

#include <latch>

#include "base/testing/support.h"

namespace levee::rocks {
namespace {

// The first sync lasts until every request of the test is waiting.
class GroupCommit : public ::testing::Test {
 protected:
  GroupCommit() {
    submit("first", 1, 1);
    first_sync_begun_.wait();
  }

  void submit(const std::string& account, int count, std::size_t bytes,
              Committer::Place place = Committer::Place::kAny) {
    for (int index = 0; index < count; ++index) {
      ++unanswered_;
      loop_.spawn(
          commit(account, bytes, place), [this] { --unanswered_; },
          Tenant::of_account(account).id());
    }
    loop_.run_until_idle();
  }

  // The bytes of each account, in each batch after the first.
  std::vector<std::map<std::string, std::size_t>> finish() {
    first_sync_ended_.count_down();
    loop_.run_until([this] { return unanswered_ == 0; });
    return {batches_.begin() + 1, batches_.end() - 1};
  }

 private:
  Task<> commit(std::string account, std::size_t bytes, Committer::Place place) {
    const auto fill = [&](rocksdb::WriteBatch& /*batch*/) { batches_.back()[account] += bytes; };
    EXPECT_TRUE(co_await committer_.commit(bytes, fill, place));
  }

  Result<> sync() {
    if (batches_.size() == 1) {
      first_sync_begun_.count_down();
      first_sync_ended_.wait();
    }
    batches_.emplace_back();
    return {};
  }

  Loop loop_;
  int unanswered_ = 0;
  std::latch first_sync_begun_{1};
  std::latch first_sync_ended_{1};
  std::vector<std::map<std::string, std::size_t>> batches_{1};
  Committer committer_{[this](rocksdb::WriteBatch& /*batch*/) { return sync(); }};
};

TEST_F(GroupCommit, AQuietWriteIsInTheNextBatchWhichStaysSmall) {
  submit("flood", 200, 128 << 10);
  submit("quiet", 1, 100);

  const auto batches = finish();
  EXPECT_EQ(batches.front().at("quiet"), 100);
  for (const auto& batch : batches) {
    EXPECT_LE(batch.at("flood"), Committer::kMaxBatchBytes);
  }
}

TEST_F(GroupCommit, TenantsShareTheBytesAndNotTheRequests) {
  submit("large", 100, 256 << 10);
  submit("small", 2000, 4 << 10);

  auto batches = finish();
  std::int64_t lead = 0;
  for (auto& batch : std::span(batches).first(20)) {
    lead += static_cast<std::int64_t>(batch["large"] - batch["small"]);
    EXPECT_LE(std::abs(lead), 256 << 10);
  }
}

TEST_F(GroupCommit, SmallWritesShareOneSync) {
  for (int account = 0; account < 1000; ++account) {
    submit(std::to_string(account), 1, 400);
  }
  EXPECT_EQ(finish().size(), 1);
}

TEST_F(GroupCommit, ARequestThatMustBeFirstStartsANewBatch) {
  submit("a", 1, 1);
  submit("a", 1, 10, Committer::Place::kFirst);
  submit("a", 1, 100);

  using Batch = std::map<std::string, std::size_t>;
  EXPECT_THAT(finish(), ::testing::ElementsAre(Batch{{"a", 1}}, Batch{{"a", 110}}));
}

}  // namespace
}  // namespace levee::rocks
