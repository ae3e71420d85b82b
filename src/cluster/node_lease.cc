#include "cluster/node_lease.h"

#include <spdlog/spdlog.h>

#include "base/text.h"

namespace levee::cluster {
namespace {

using Claim = v1::NodeClaim;

constexpr Duration kWatchEvery = std::chrono::milliseconds(100);

// A claim that has ended is kept for this long, so that its data folder gets the same node ID
// again.
constexpr Duration kEndedClaimKept = std::chrono::minutes(10);

}  // namespace

NodeLease::NodeLease(Claim own, Registry& registry, InDoubtLog& in_doubt_log, Clock& clock)
    : registry_(registry),
      in_doubt_log_(in_doubt_log),
      clock_(clock),
      own_(std::move(own)),
      others_(own_) {}

Task<Result<>> NodeLease::read() {
  const Time now = clock_.now();

  ClaimTable::Snapshot snapshot{.began = SteadyClock::now()};
  snapshot.claims = LEVEE_CO_TRY(co_await registry_.read_claims());
  snapshot.ended = SteadyClock::now();

  for (const Claim& claim : others_.update(snapshot)) {
    LEVEE_CO_TRY(co_await mark_lapsed(claim));
  }
  for (const Claim& claim : others_.all()) {
    if (!is_live(claim) && now - time_at(claim.renewed_at()) > kEndedClaimKept) {
      LEVEE_CO_TRY(co_await registry_.erase(claim));
    }
  }

  // After the claims, so that this finds what a process recorded before it changed its claim.
  LEVEE_CO_TRY(co_await in_doubt_log_.flush());
  Registry::Records records = LEVEE_CO_TRY(co_await registry_.read_records(records_read_at_));
  co_await in_doubt_log_.merge(std::move(records.in_doubt_periods));

  // A store that a migration has just switched to may not have the record yet.
  if (records.queue.recorded_at() < queue_record_.recorded_at()) {
    LEVEE_CO_TRY(co_await registry_.write(queue_record_));
  } else {
    queue_record_ = std::move(records.queue);
  }
  records_read_at_ = now;
  co_return Result<>();
}

// The in-doubt period is written first, so that whoever finds the claim lapsed finds the period
// too.
Task<Result<>> NodeLease::mark_lapsed(Claim claim) {
  const Time renewed_at = time_at(claim.renewed_at());
  const bool is_predecessor = claim.folder_lock() == own_.folder_lock();
  const Time last_write =
      std::min(renewed_at + kLease, is_predecessor ? clock_.now() : Time::max());

  in_doubt_log_.add(claim.node_id(), time_at(claim.resolved_before()), last_write);
  LEVEE_CO_TRY(co_await in_doubt_log_.flush());

  claim.set_state(Claim::STATE_LAPSED);
  claim.set_renewed_at(claim.renewed_at() + 1);
  LEVEE_CO_TRY(co_await registry_.write(claim));

  spdlog::warn("node {} in {} has stopped renewing its claim", claim.node_id(),
               printable(claim.folder()));
  others_.put(claim);
  co_return Result<>();
}

Task<Result<>> NodeLease::acquire(int node_id) {
  const bool is_same_id = node_id == own_.node_id();
  own_.set_node_id(node_id);

  const SteadyClock::time_point began = SteadyClock::now();
  LEVEE_CO_TRY(co_await write(Claim::STATE_CANDIDATE));
  LEVEE_CO_TRY(co_await read());
  if (has_conflicting_claim(/*counts_candidates=*/true)) {
    co_return co_await release();
  }

  if (!is_same_id || !has_been_alone_since_last_held()) {
    ++term_;
  }

  // No permit is issued on this lease yet, since the others don't count a candidate as a member.
  valid_until_ = began + kLease;
  const Result<> renewed = co_await renew();
  if (!renewed) {
    valid_until_ = {};
  }
  co_return renewed;
}

Task<Result<>> NodeLease::renew() {
  const SteadyClock::time_point began = SteadyClock::now();
  LEVEE_CO_TRY(co_await write(Claim::STATE_HELD));
  if (!is_held()) {
    co_return Result<>();  // The others may have found it lapsed before this write landed.
  }

  LEVEE_CO_TRY(co_await read());
  if (has_conflicting_claim(/*counts_candidates=*/false)) {
    co_return co_await release();
  }

  valid_until_ = began + kLease;
  last_held_at_ = time_at(own_.renewed_at());
  changes_when_last_held_ = others_.changes();
  co_return Result<>();
}

Task<Result<>> NodeLease::release() {
  valid_until_ = {};
  LEVEE_CO_TRY(co_await in_doubt_log_.flush());
  co_return co_await write(Claim::STATE_RELEASED);
}

Task<Result<bool>> NodeLease::is_renewed(Claim claim, std::stop_token stop) {
  while (!stop.stop_requested()) {
    LEVEE_CO_TRY(co_await read());

    const Claim* now = others_.find(claim.instance());
    if (now == nullptr || !is_live(*now)) {
      co_return false;
    }
    if (now->renewed_at() != claim.renewed_at()) {
      co_return true;
    }
    co_await clock_.sleep(kWatchEvery, stop);
  }
  co_return fail(Code::kUnavailable, "this node is stopping");
}

Task<Result<>> NodeLease::write(Claim::State state) {
  // Other nodes mark a claim as lapsed, and erase it, with the two stamps after its own. This write
  // must have a later stamp than both.
  constexpr std::int64_t kLeastStep = 3;

  own_.set_state(state);
  own_.set_renewed_at(std::max(own_.renewed_at() + kLeastStep, microseconds_of(clock_.now())));
  return registry_.write(own_);
}

bool NodeLease::has_conflicting_claim(bool counts_candidates) const {
  return std::ranges::any_of(others_.all(), [&](const Claim& other) {
    return other.node_id() == own_.node_id() &&
           (counts_candidates ? is_live(other) : other.state() == Claim::STATE_HELD);
  });
}

// Any other process would have left a claim, unless so long has passed that it was erased.
bool NodeLease::has_been_alone_since_last_held() const {
  return clock_.now() - last_held_at_ < kEndedClaimKept / 2 &&
         others_.changes() == changes_when_last_held_ &&
         std::ranges::none_of(others_.all(), is_live);
}

}  // namespace levee::cluster
