#include "base/testing/support.h"
#include "engines/rocksdb/check/verification.h"
#include "engines/rocksdb/kv/rocks_kv.h"
#include "engines/rocksdb/messages/ingestion.h"
#include "engines/rocksdb/messages/message_store.h"
#include "engines/rocksdb/scrub/scrub.h"
#include "engines/rocksdb/testing/fault_injecting_disk.h"
#include "queue/testing/audit.h"
#include "queue/testing/harness.h"

namespace levee::rocks {
namespace {

using ::testing::IsEmpty;
using ::testing::Not;

constexpr int kStores = 20;
constexpr int kCutsPerStore = 10;
constexpr int kMaxChangesBeforeCut = 160;

// Each `open` simulates a reboot: it starts from what the last power cut left on the disk.
class PowerLossSite final : public kv::KvSite {
 public:
  explicit PowerLossSite(FaultInjectingDisk::Options options)
      : options_(options), random_(options.seed) {}

  std::unique_ptr<kv::Kv> open(Clock& clock) override {
    const FaultInjectingDisk::Image image =
        disk_ ? disk_->image_after_cut().value() : FaultInjectingDisk::Image();
    store_.reset();
    database_.reset();

    folder_.emplace();
    options_.seed = random_();
    disk_ = std::make_shared<FaultInjectingDisk>(folder_->path(), image, options_);
    env_ = rocksdb::NewCompositeEnv(disk_);

    // One cut in five may come while the store is being created, or is recovering from the last
    // cut.
    const bool may_cut_early = random_() % 5 == 0;
    if (may_cut_early) {
      disk_->cut_power_after(random_() % kMaxChangesBeforeCut);
    }
    database_ = must(Database::open(folder_->path(), clock, {.env = env_.get()}));
    if (!may_cut_early) {
      disk_->cut_power_after(random_() % kMaxChangesBeforeCut);
    }

    store_ = must(open_message_store(database_));
    return std::make_unique<RocksKv>(database_);
  }

  bool has_power() const { return disk_->has_power(); }
  Database& database() { return *database_; }
  messages::MessageStore& store() { return *store_; }

 private:
  FaultInjectingDisk::Options options_;
  std::mt19937_64 random_;
  std::optional<TemporaryFolder> folder_;
  std::shared_ptr<FaultInjectingDisk> disk_;
  std::unique_ptr<rocksdb::Env> env_;
  std::shared_ptr<Database> database_;
  std::unique_ptr<messages::MessageStore> store_;
};

// Writes messages and jobs until the power is cut, and compares what is recovered with what was
// acknowledged. The one write that was in flight may or may not have been stored.
class PowerLossHarness : public queue::QueueHarness {
 public:
  explicit PowerLossHarness(FaultInjectingDisk::Options options)
      : QueueHarness(std::make_unique<PowerLossSite>(options)),
        host_(static_cast<PowerLossSite&>(*site_)),
        random_(options.seed) {}

  // Returns the problems found after the first cut that caused any.
  std::vector<std::string> run_cuts() {
    for (int cut = 0; cut < kCutsPerStore; ++cut) {
      while (host_.has_power()) {
        write_something();
      }

      restart();
      if (std::vector<std::string> problems = find_problems(); !problems.empty()) {
        return problems;
      }
    }
    return {};
  }

  // From now on, every flush is a whole scrub.
  void scrub_instead_of_flushing() { scrubs_ = true; }

  int acknowledged_writes() const { return acknowledged_writes_; }

 private:
  // Maps the name of each message and job to a description of its state.
  using States = std::map<std::string, std::string>;

  static std::string describe(const messages::Row& row) {
    return fmt::format("{} {} {}", number(row.message.version), row.deleted, row.message.content);
  }

  void write_something() {
    const int choice = random_() % 20;
    if (choice < 8) {
      write_message(/*as_file=*/choice == 0);
    } else if (choice < 13) {
      add_job();
    } else if (choice < 19) {
      work_on_job();
    } else if (scrubs_) {
      must(scrub(host_.database(), ManualClock::kStart));
    } else {
      host_.database().try_flush();
    }
  }

  void record_write(const std::string& name, const std::string& state) {
    if (host_.has_power()) {
      acknowledged_[name] = state;
      ++acknowledged_writes_;
    } else {
      uncertain_.emplace(name, state);
    }
  }

  // A send, an edit or a delete. Some are long enough to span the log's blocks.
  void write_message(bool as_file) {
    const messages::Version version{++last_version_};
    const bool is_new = live_ids_.empty() || random_() % 2 == 0;
    const messages::MessageId id = is_new ? version : live_ids_[random_() % live_ids_.size()];
    const std::size_t size = random_() % 10 == 0 ? 40'000 : 20;

    messages::Row row{.message = {id, version, "u1", std::string(size, 'a' + random_() % 26)}};
    if (is_new) {
      live_ids_.push_back(id);
    } else if (random_() % 3 == 0) {
      row = row.deleted_at(version);
      std::erase(live_ids_, id);
    }

    const messages::ChannelWrites writes{.channel = "c", .rows = {row}};
    if (as_file) {
      EXPECT_TRUE(ingest_rows(host_.database(), {&writes, 1}));
    } else {
      must(run(host_.store().apply({&writes, 1})));
    }
    record_write(fmt::format("message {}", number(id)), describe(row));
  }

  void add_job() {
    const std::string id = std::to_string(++last_job_);
    queue::NewJob job = queue::job_for(id.substr(id.size() - 1), "f", random_() % 2 ? "k" : "", id);
    job.payload.bytes = std::string(random_() % 10 == 0 ? 70'000 : 20, '7');

    enqueue({job});
    record_job(id, queue::Stage::kWaiting);
  }

  void work_on_job() {
    for (const queue::Job& job : lease()) {
      record_job(job.id, queue::Stage::kLeased);

      const int choice = host_.has_power() ? random_() % 3 : 0;
      if (choice == 1) {
        must(report(job, queue::Complete{}));
        record_job(job.id, queue::Stage::kCompleted);
      } else if (choice == 2) {
        must(report(job, queue::Fail{.permanent = true}));
        record_job(job.id, queue::Stage::kDead);
      }
    }
  }

  void record_job(const std::string& id, queue::Stage stage) {
    record_write("job " + id, std::to_string(std::to_underlying(stage)));
  }

  std::vector<std::string> find_problems() {
    std::vector<std::string> problems;
    States found;

    const messages::RowQuery everything{
        .limit = 10'000, .max_bytes = 1 << 30, .with_markers = true};
    for (const messages::Row& row : must(run(host_.store().read("c", everything))).rows) {
      found[fmt::format("message {}", number(row.message.id))] = describe(row);
    }
    must(run(kv_->read([&](kv::Reader& reader) {
      for (const queue::JobRecord& job : queue::stored_jobs(reader)) {
        found["job " + job.name.id] = std::to_string(std::to_underlying(job.stage));
      }
      problems = queue::audit_problems(reader);
    })));
    verify_checksums(host_.database(),
                     [&](std::string each) { problems.push_back(std::move(each)); });

    for (const auto& [name, state] : std::exchange(uncertain_, {})) {
      if (found.contains(name) && found[name] == state) {
        acknowledged_[name] = state;
      }
    }
    EXPECT_LE(found.size(), acknowledged_.size());
    for (const auto& [name, state] : acknowledged_) {
      if (found[name] != state) {
        problems.push_back("lost: " + name);
      }
    }
    return problems;
  }

  PowerLossSite& host_;
  std::mt19937_64 random_;
  States acknowledged_;
  States uncertain_;
  int acknowledged_writes_ = 0;
  bool scrubs_ = false;
  std::vector<messages::MessageId> live_ids_;
  std::int64_t last_version_ = 0;
  std::int64_t last_job_ = 0;
};

TEST(PowerLoss, TwoHundredCutsLoseNothingThatWasAcknowledged) {
  int writes = 0;
  for (std::uint64_t seed = 1; seed <= kStores; ++seed) {
    PowerLossHarness cuts({.seed = seed});
    EXPECT_THAT(cuts.run_cuts(), IsEmpty()) << "with seed " << seed;
    writes += cuts.acknowledged_writes();
  }

  RecordProperty("acknowledged_writes", writes);
  EXPECT_GT(writes, 10 * kStores * kCutsPerStore);
}

TEST(PowerLoss, CutsDuringScrubsLoseNothingThatWasAcknowledged) {
  for (std::uint64_t seed = 1; seed <= 2; ++seed) {
    PowerLossHarness cuts({.seed = seed});
    cuts.scrub_instead_of_flushing();
    EXPECT_THAT(cuts.run_cuts(), IsEmpty()) << "with seed " << seed;
  }
}

// A disk that only claims to sync loses acknowledged writes. Opening the store detects that if a
// size file reached the disk ahead of its log.
TEST(PowerLoss, WithoutSyncingBothMessagesAndJobsAreLost) {
  std::vector<std::string> problems;
  for (std::uint64_t seed = 1; seed <= kStores; ++seed) {
    try {
      const auto more = PowerLossHarness({.seed = seed, .syncs_logs = false}).run_cuts();
      EXPECT_THAT(more, Not(IsEmpty())) << "with seed " << seed;
      problems.insert(problems.end(), more.begin(), more.end());
    } catch (const std::runtime_error& refusal) {
      EXPECT_THAT(refusal.what(), ::testing::HasSubstr("is damaged: the log"));
    }
  }

  EXPECT_THAT(problems, ::testing::Contains(::testing::StartsWith("lost: message")));
  EXPECT_THAT(problems, ::testing::Contains(::testing::StartsWith("lost: job")));
}

}  // namespace
}  // namespace levee::rocks
