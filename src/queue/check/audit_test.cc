#include "queue/check/audit.h"

#include "base/text.h"
#include "kv/codec.h"
#include "queue/check/zero_sum_checker.h"
#include "queue/directory/identity.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"
#include "queue/testing/audit.h"
#include "queue/testing/every_feature.h"
#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// A queue with jobs in every stage, and so with every kind of index.
class Audit : public QueueInMemory {
 protected:
  Audit() {
    fill_with_every_feature(*this, *service_);
    set("a", {.concurrency = 10});

    NewJob delayed = job_for("a", "f", "", "delayed");
    delayed.delay = 1h;
    NewJob large = job_for("a", "f", "k2", "large");
    large.payload.bytes = std::string(150'000, '7');

    enqueue({job_for("a", "f", "k1", "dead"), job_for("a", "f", "k1", "leased"),
             job_for("a", "f", "k1", "completed")});
    must(report(lease_one(), Fail{.permanent = true}));
    lease_one();
    complete({lease_one()});
    enqueue({delayed, large, job_for("a", "f", "k1", "waiting"), job_for("b")});
  }

  // What an audit finds after a change, which is then dropped.
  std::vector<std::string> found_after(const kv::Kv::Body& change) {
    std::vector<std::string> found;
    must(run(kv_->read([&](kv::Reader& stored) {
      kv::Transaction changed(stored);
      change(changed);
      try {
        found = audit_problems(changed);
      } catch (const kv::Abort& abort) {
        found = {abort.what()};
      }
    })));
    return found;
  }

  std::vector<kv::KeyValue> all_rows() {
    std::vector<kv::KeyValue> rows;
    must(run(kv_->read(
        [&](kv::Reader& reader) { rows = reader.scan_chunk(keys::all(), 1 << 30).rows; })));
    return rows;
  }
};

TEST_F(Audit, FindsNothingInASoundQueue) {
  EXPECT_THAT(found_after([](kv::Transaction& /*unchanged*/) {}), IsEmpty());
}

TEST_F(Audit, FindsTheLossOfAnyRecordButMetadataAndDefaults) {
  const std::vector<kv::KeyValue> rows = all_rows();
  ASSERT_GT(rows.size(), 30);

  for (const kv::KeyValue& row : rows) {
    if (!row.key.starts_with(keys::metadata()) && !row.key.starts_with(keys::defaults(""))) {
      EXPECT_THAT(found_after([&](kv::Transaction& each) { each.erase(row.key); }), Not(IsEmpty()))
          << printable(row.key);
    }
  }
}

TEST_F(Audit, FindsAnyValueThatIsCutShort) {
  for (const kv::KeyValue& row : all_rows()) {
    if (row.value.size() > 1 && !row.key.starts_with(keys::metadata())) {
      const auto cut = [&](kv::Transaction& each) { each.put(row.key, row.value.substr(0, 1)); };
      EXPECT_THAT(found_after(cut), Not(IsEmpty())) << printable(row.key);
    }
  }
}

TEST_F(Audit, FindsAnyKeyThatIsCutShort) {
  for (const kv::KeyValue& row : all_rows()) {
    // Those would be the defaults of another function.
    if (row.key.starts_with(keys::defaults(""))) {
      continue;
    }

    for (std::size_t size = 0; size < row.key.size(); ++size) {
      const auto cut = [&](kv::Transaction& each) {
        each.erase(row.key);
        each.put(row.key.substr(0, size), row.value);
      };
      EXPECT_THAT(found_after(cut), Not(IsEmpty())) << printable(row.key) << " at " << size;
    }
  }
}

TEST_F(Audit, NamesALeakedSlotAndAJobThatNoKeyQueueHas) {
  const auto leak = [](kv::Transaction& each) {
    kv::store(each, keys::job_counts("a"), AccountJobCounts{.leased = 3, .dead = 1});
  };
  EXPECT_THAT(found_after(leak), ::testing::ElementsAre(HasSubstr("slots in use differ by -2")));

  const auto strand = [](kv::Transaction& each) {
    each.put(keys::job({"a", "stray"}), *each.get(keys::job({"a", "waiting"})));
  };
  EXPECT_THAT(found_after(strand), Contains(HasSubstr("bundles differ by 1 for 'stray'")));
}

TEST_F(Audit, NamesAWrongBacklogAndAWrongShareOfALimit) {
  const auto miscount = [](kv::Transaction& each) {
    auto counts = kv::load<AccountJobCounts>(each, keys::job_counts("x"));
    counts.backlog = counts.backlog.value() + 1;
    kv::store(each, keys::job_counts("x"), counts);
  };
  EXPECT_THAT(found_after(miscount), ::testing::ElementsAre(HasSubstr("backlog differ by -1")));

  const auto free_slot = [](kv::Transaction& each) {
    auto limit = kv::load<SharedLimitRecord>(each, keys::shared_limit("vendor"));
    limit.leased = 0;
    kv::store(each, keys::shared_limit("vendor"), limit);
    each.erase(keys::shared_slot(job_for("x", "vendor").path));
  };
  EXPECT_THAT(found_after(free_slot),
              ::testing::ElementsAre(HasSubstr("slots of a shared limit differ by 1")));
}

TEST_F(Audit, NamesAJobThatWouldStayBlocked) {
  const auto forget_dependents = [](kv::Transaction& each) {
    JobRecord job = load_listed_job(each, {"x", "running"});
    job.has_dependents = false;
    store_job(each, job);
  };
  EXPECT_THAT(found_after(forget_dependents),
              ::testing::ElementsAre(HasSubstr("the edges that wait for them differ by -1")));
}

TEST(ZeroSumChecker, KeepsOnlyAFewOfManyNonzeroSums) {
  constexpr int kEntries = 100'000;
  ZeroSumChecker sums;
  const auto add_all = [&] {
    for (int entry = 0; entry < kEntries; ++entry) {
      sums.add("rule", std::to_string(entry), "", 1);
    }
  };

  add_all();
  ASSERT_TRUE(sums.close_first_pass());
  add_all();

  EXPECT_THAT(sums.nonzero_sums().size(), ::testing::AllOf(::testing::Gt(0), ::testing::Lt(2000)));
  EXPECT_GT(sums.unlisted(), 10'000);
}

}  // namespace
}  // namespace levee::queue
