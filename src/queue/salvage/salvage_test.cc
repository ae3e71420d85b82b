#include <random>

#include "kv/testing/memory_kv.h"
#include "queue/directory/identity.h"
#include "queue/salvage/indexes.h"
#include "queue/salvage/placement.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"
#include "queue/testing/audit.h"
#include "queue/testing/every_feature.h"
#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using Rows = std::map<std::string, std::string>;

// A queue on two tiers whose databases lose records.
class SalvagedQueue : public QueueHarness {
 public:
  explicit SalvagedQueue(std::uint64_t seed)
      : QueueHarness(kv::make_memory_site(), kv::make_memory_site()), random_(seed) {}

  // Leaves jobs of every kind in every state.
  void work() {
    for (int step = 0; step < 20; ++step) {
      NewJob job = job_for(pick({"a", "b", "c"}), pick({"f", "g"}), pick({"", "k", "l"}),
                           pick({"", std::to_string(random_())}));
      job.payload.bytes = std::string(random_() % 5 == 0 ? 70'000 : 20, '7');
      job.delay = random_() % 4 == 0 ? 1min : 0min;
      job.priority = random_() % 2;
      enqueue({job});

      for (const Job& leased : random_() % 2 == 0 ? lease() : std::vector<Job>()) {
        end_somehow(leased);
      }
    }
  }

  // Each record may be lost, be garbled, or be as it was in `earlier`.
  void damage(kv::Kv& kv, const Rows& earlier) {
    Rows all = rows_of(kv);
    all.insert(earlier.begin(), earlier.end());
    all.erase(keys::identity());  // A shared database without one is taken for the wrong one.

    must(run(kv.transact([&](kv::Transaction& transaction) {
      for (const auto& [key, value] : all) {
        const int fate = random_() % 12;
        if (fate == 0) {
          transaction.erase(key);
        } else if (fate == 1) {
          transaction.put(key, "\xff");
        } else if (fate == 2 && earlier.contains(key)) {
          transaction.put(key, earlier.at(key));
        }
      }
    })));
  }

  void salvage() {
    const auto note = [&](std::string loss) { losses_.push_back(std::move(loss)); };
    must(run(rebuild_placement({{"default", kv_.get()}, {kGold, gold_kv_.get()}}, 1, note)));
    for (kv::Kv* const kv : {&default_kv(), &gold_kv()}) {
      must(run(rebuild_indexes(*kv, clock_.now(), random_(), note)));
    }
  }

  std::vector<std::string> problems() {
    std::vector<std::string> found;
    const auto note = [&](std::string problem) { found.push_back(std::move(problem)); };
    std::array<kv::MemoryDatabase, 2> copies;
    for (kv::Kv* const kv : {&default_kv(), &gold_kv()}) {
      const Rows rows = rows_of(*kv);
      kv::MemoryDatabase& copy = copies.at(kv == &gold_kv());
      copy.commit(copy.begin({.writes = {rows.begin(), rows.end()}}));
      audit_database(copy, note);
    }
    audit_placement(std::array<kv::Reader*, 2>{&copies.front(), &copies.back()}, note);
    return found;
  }

  std::size_t unfinished_jobs() {
    std::size_t count = 0;
    for (kv::Kv* const kv : {&default_kv(), &gold_kv()}) {
      must(run(kv->read([&](kv::Reader& reader) {
        count += std::ranges::count_if(stored_jobs(reader), [](const JobRecord& job) {
          return !job.has_ended() && job.stage != Stage::kDead && !job.is_revoked_lease();
        });
      })));
    }
    return count;
  }

  std::size_t drain() {
    for (const char* name : {"a", "b", "c"}) {
      set(name, AccountSettings());
    }
    set("a", "f", {});
    pass(1h);

    std::size_t count = 0;
    for (std::vector<Job> jobs; !(jobs = lease(100)).empty(); count += jobs.size()) {
      complete(jobs);
    }
    return count;
  }

  Rows rows_of(kv::Kv& kv) {
    Rows rows;
    must(run(kv.read([&](kv::Reader& reader) {
      reader.for_each(keys::all(), [&](const kv::KeyValue& row) {
        rows.emplace(row.key, row.value);
        return true;
      });
    })));
    return rows;
  }

  Service& service() { return *service_; }
  kv::Kv& default_kv() { return *kv_; }
  kv::Kv& gold_kv() { return *gold_kv_; }
  const std::vector<std::string>& losses() const { return losses_; }

 private:
  std::string pick(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  void end_somehow(const Job& job) {
    const int choice = random_() % 4;
    if (choice == 0) {
      complete({job});
    } else if (choice == 1) {
      must(report(job, Fail{.permanent = random_() % 2 == 0}));
    } else if (choice == 2) {
      must(run(service_->cancel({job.path.account, job.id})));
    }
  }

  std::mt19937_64 random_;
  std::vector<std::string> losses_;
};

TEST(QueueSalvage, AfterAnyDamageTheRecordsAgreeAndEveryJobThatIsLeftRuns) {
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    SCOPED_TRACE(seed);
    SalvagedQueue queue(seed);
    queue.set("a", "f", {.key_limits = {.concurrency = 1}});
    queue.work();
    const Rows first = queue.rows_of(queue.default_kv());
    const Rows gold = queue.rows_of(queue.gold_kv());

    queue.move("a", kGoldShard);
    queue.work();
    queue.stop_service();
    queue.damage(queue.default_kv(), first);
    queue.damage(queue.gold_kv(), gold);

    queue.salvage();
    ASSERT_THAT(queue.problems(), IsEmpty());

    const std::size_t unfinished = queue.unfinished_jobs();
    queue.restart_service();
    EXPECT_EQ(queue.drain(), unfinished);
    EXPECT_GT(unfinished, 0);
    EXPECT_THAT(queue.problems(), IsEmpty());
  }
}

TEST(QueueSalvage, TheRecordsOfEveryFeatureAgreeAfterAnyDamage) {
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    SCOPED_TRACE(seed);
    SalvagedQueue queue(seed);
    const Job running = fill_with_every_feature(queue, queue.service());
    const Rows earlier = queue.rows_of(queue.default_kv());

    queue.complete({running});
    queue.pass(10s);
    queue.complete(queue.lease(2));
    queue.stop_service();
    queue.damage(queue.default_kv(), earlier);

    queue.salvage();
    ASSERT_THAT(queue.problems(), IsEmpty());
  }
}

TEST(QueueSalvage, ASharedLimitIsCountedAgain) {
  SalvagedQueue queue(1);
  const Job running = fill_with_every_feature(queue, queue.service());
  queue.enqueue({job_for("other", "vendor", "", "next call")});

  queue.stop_service();
  queue.salvage();
  EXPECT_THAT(queue.losses(), IsEmpty());
  queue.restart_service();
  queue.pass(1s);
  for (int piece = 0; piece < 5; ++piece) {
    EXPECT_THAT(queue.lease(), IsEmpty());
  }

  queue.complete({running});
  EXPECT_THAT(ids_of(queue.lease(9)), ::testing::UnorderedElementsAre("child", "next call"));
}

TEST(QueueSalvage, JobsKeepTheirOrderAndOneWithoutItsPayloadIsNamed) {
  SalvagedQueue queue(1);
  std::vector<NewJob> jobs;
  for (const char* id : {"z", "y", "large", "x"}) {
    jobs.push_back(job_for("a", "f", "k", id));
  }
  jobs[2].payload.bytes = std::string(70'000, '7');
  queue.enqueue(jobs);

  queue.stop_service();
  must(queue.run(queue.default_kv().transact([](kv::Transaction& transaction) {
    transaction.erase(keys::payload_chunk({"a", "large"}, 1));
  })));
  queue.salvage();
  EXPECT_THAT(queue.losses(), ElementsAre(HasSubstr("job 'large' of account 'a' is damaged"),
                                          HasSubstr("2 records")));

  queue.restart_service();
  queue.enqueue({job_for("a", "f", "k", "w")});
  EXPECT_THAT(ids_of(queue.lease(9)), ElementsAre("z", "y", "x", "w"));
}

}  // namespace
}  // namespace levee::queue
