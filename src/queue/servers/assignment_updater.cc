#include "queue/servers/assignment_updater.h"

#include <spdlog/spdlog.h>

#include "base/text.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLeaveTimeout = 2s;

// A shard's load moves this fraction of the way towards each heartbeat's: 1 in 10.
constexpr double kLoadInertia = 10;
constexpr double kNegligibleLoad = 0.1;

// Few enough that a heartbeat fits a value.
constexpr std::size_t kRatesPerHeartbeat = 1024;

}  // namespace

AssignmentUpdater::AssignmentUpdater(Tiers& tiers, CommitLoop& tier, PeerLinks& links)
    : tiers_(tiers), tier_(tier), links_(links) {
  tiers.spawn(follow_assignment());
  tiers.spawn(run_heartbeats());
}

void AssignmentUpdater::join(std::string address) {
  address_ = std::move(address);
  is_woken_ = true;
  woken_.notify_one();
}

Task<> AssignmentUpdater::leave() {
  is_leaving_ = true;
  is_woken_ = true;
  woken_.notify_one();

  if (!has_left_) {
    co_await left_.wait_for(tiers_.clock(), kLeaveTimeout, tiers_.stop_token());
  }
}

Task<> AssignmentUpdater::follow_assignment() {
  const std::stop_token stop = tiers_.stop_token();

  while (!stop.stop_requested()) {
    if (Result<kv::Value> version = co_await read_latest()) {
      co_await tier_.kv().watch(keys::assignment_version(), std::move(*version), stop);
    } else {
      co_await tiers_.clock().sleep(kHeartbeatInterval, stop);
    }
  }
}

// Returns the stored version.
Task<Result<kv::Value>> AssignmentUpdater::read_latest() {
  const Semaphore::Permit permit = co_await reading_.acquire();

  kv::Value version;
  Assignment assignment;
  LEVEE_CO_TRY(co_await tier_.kv().read([&](kv::Reader& reader) {
    version = reader.get(keys::assignment_version());
    assignment = version ? read_assignment(reader) : Assignment();
  }));
  apply_assignment(std::move(assignment));
  co_return version;
}

// A server that is leaving finishes its requests under its last assignment. Under the next it
// would be standalone, and would read every shard's pointers.
void AssignmentUpdater::apply_assignment(Assignment assignment) {
  if (is_leaving_ || assignment.version == tier_.assignment().version) {
    return;
  }

  tier_.set_assignment(std::move(assignment));
  links_.update();
  changed_.notify_all();
}

Task<> AssignmentUpdater::run_heartbeats() {
  const std::stop_token stop = tiers_.stop_token();
  bool was_failing = false;

  while (!stop.stop_requested() && !has_left_) {
    is_woken_ = false;
    measure_load();
    links_.ping_quiet_servers();

    const Result<> result = co_await send_heartbeat();
    if (!result && !was_failing) {
      spdlog::warn("this server's heartbeat in tier {} failed: {}", quote(tier_.name()),
                   result.error().message);
    }
    was_failing = !result;

    if (!is_woken_ && !has_left_) {
      co_await woken_.wait_for(tiers_.clock(), kHeartbeatInterval, stop);
    }
  }

  left_.notify_all();
  co_await until_stopped(stop);
  links_.close();
}

Task<Result<>> AssignmentUpdater::send_heartbeat() {
  if (!address_ && tier_.assignment().servers.empty()) {
    has_left_ = is_leaving_;
    co_return Result<>();
  }

  const Semaphore::Permit permit = co_await reading_.acquire();
  const HeartbeatUpdate prepared = prepare_heartbeat();
  HeartbeatOutcome outcome;
  LEVEE_CO_TRY(co_await tier_.kv().transact(
      [&](kv::Transaction& transaction) { outcome = write_heartbeat(transaction, prepared); }));

  has_left_ = prepared.is_leaving;
  missed_ = std::move(outcome.missed);
  apply_assignment(std::move(outcome.assignment));
  links_.count_heartbeat();
  co_return Result<>();
}

HeartbeatUpdate AssignmentUpdater::prepare_heartbeat() {
  Heartbeat heartbeat{.number = ++heartbeat_count_};
  for (const auto& [shard, load] : loads_) {
    heartbeat.rates.push_back({shard, load});
  }
  std::ranges::sort(heartbeat.rates, std::greater(), &ShardRate::load);
  heartbeat.rates.resize(std::min(heartbeat.rates.size(), kRatesPerHeartbeat));

  const std::int64_t heartbeats_per_interval =
      std::max<std::int64_t>(tiers_.options().load_interval / kHeartbeatInterval, 1);
  return {.tier = tier_.name(),
          .server = tiers_.server(),
          .address = address_,
          .is_leaving = is_leaving_,
          .heartbeat = std::move(heartbeat),
          .missed = missed_,
          .reached = links_.reached(),
          .lost = links_.lost(),
          .may_even_out = heartbeat_count_ % heartbeats_per_interval == 0,
          .next_version = std::max<std::uint64_t>(tiers_.random()(), 1)};
}

void AssignmentUpdater::measure_load() {
  constexpr double kHeartbeatsPerSecond = 1.0s / kHeartbeatInterval;

  for (auto& [shard, load] : loads_) {
    load -= load / kLoadInertia;
  }
  for (const auto& [shard, jobs] : tier_.take_traffic()) {
    loads_[shard] += jobs * kHeartbeatsPerSecond / kLoadInertia;
  }
  std::erase_if(loads_, [](const auto& entry) { return entry.second < kNegligibleLoad; });
}

}  // namespace levee::queue
