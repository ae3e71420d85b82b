#include "queue/salvage/indexes.h"

#include <random>

#include "queue/directory/identity.h"
#include "queue/repair/repair.h"
#include "queue/salvage/rewriting.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kRepairBytesAtOnce = 256 << 10;

class IndexRebuild {
 public:
  IndexRebuild(kv::Kv& kv, Time now, std::uint64_t seed, const ReportProblem& report)
      : kv_(kv), now_(now), random_(seed), report_(report) {}

  Task<Result<>> run() {
    const std::string dirty_logs = keys::dirty_log("").substr(0, 1);
    for (const std::string& prefix :
         {keys::pointers(), keys::timers(), dirty_logs, keys::repair(""), keys::repair_flag(),
          keys::shared_limits(), keys::all_shared_slots()}) {
      LEVEE_CO_TRY(co_await erase_range(kv_, kv::KeyRange::starting_with(prefix)));
    }

    LEVEE_CO_TRY(co_await for_each_key(
        keys::defaults(""),
        [](RoundState& round, const std::string& key) { begin_repair(round, key); }));
    LEVEE_CO_TRY(
        co_await for_each_key(keys::accounts(), [](RoundState& round, const std::string& key) {
          begin_repair_of_account_data(round, key.substr(keys::accounts().size()));
        }));

    for (bool has_more = true; has_more;) {
      LEVEE_CO_TRY(co_await kv_.transact([&](kv::Transaction& transaction) {
        with_round(transaction, [&](RoundState& round) {
          has_more = continue_repair(round, kRepairBytesAtOnce);
        });
      }));
    }
    co_return co_await erase_set_aside();
  }

 private:
  Task<Result<>> for_each_key(const std::string& prefix,
                              void (*visit)(RoundState&, const std::string&)) {
    return rewrite_range(
        kv_, kv::KeyRange::starting_with(prefix),
        [this, visit](kv::Transaction& transaction, std::span<const kv::KeyValue> rows) {
          with_round(transaction, [&](RoundState& round) {
            for (const kv::KeyValue& row : rows) {
              visit(round, row.key);
            }
          });
        });
  }

  // The schedulers are only hints, and a service makes its own at its start.
  void with_round(kv::Transaction& transaction, const std::function<void(RoundState&)>& work) {
    const auto identity = kv::load<Identity>(transaction, keys::identity());
    Directory directory(transaction, 0);
    PoolSchedulers schedulers;
    const std::set<std::string> unreadable_accounts;
    const ScheduledShards scheduled_shards;

    RoundState round(
        transaction,
        {identity.tier == kDefaultName ? &directory : nullptr, schedulers, random_,
         /*is_shared=*/false, identity.queue, unreadable_accounts, scheduled_shards, now_},
        now_);
    work(round);
    std::ranges::for_each(round.close().losses, report_);
  }

  Task<Result<>> erase_set_aside() {
    std::size_t erased = 0;
    const kv::KeyRange all = kv::KeyRange::starting_with(keys::all_account_data());
    LEVEE_CO_TRY(co_await rewrite_range(kv_, all, [&](kv::Transaction& transaction, auto rows) {
      for (const kv::KeyValue& row : rows) {
        if (row.key.starts_with(keys::all_set_aside(keys::owner_of(row.key).value_or("")))) {
          transaction.erase(row.key);
          ++erased;
        }
      }
    }));

    if (erased > 0) {
      report_(fmt::format("{} records of jobs or schedules that can't run any more are dropped",
                          erased));
    }
    co_return Result<>();
  }

  kv::Kv& kv_;
  const Time now_;
  std::mt19937_64 random_;
  const ReportProblem& report_;
};

}  // namespace

Task<Result<>> rebuild_indexes(kv::Kv& kv, Time now, std::uint64_t seed, ReportProblem report) {
  IndexRebuild rebuild(kv, now, seed, report);
  co_return co_await rebuild.run();
}

}  // namespace levee::queue
