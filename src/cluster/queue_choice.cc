#include "cluster/queue_choice.h"

#include <spdlog/spdlog.h>

#include "base/random.h"

namespace levee::cluster {
namespace {

constexpr std::chrono::milliseconds kLongestBackoff{100};
constexpr int kMaxOffers = 100;

}  // namespace

QueueChoice::QueueChoice(OwnQueue own, NodeLease& lease, Registry& registry, Renew renew,
                         Clock& clock)
    : own_(std::move(own)),
      lease_(lease),
      registry_(registry),
      renew_(std::move(renew)),
      clock_(clock) {}

bool QueueChoice::is_here() const {
  if (own_.is_shared || must_take_) {
    return true;
  }
  if (!lease_.is_held() && find_duplicate()) {
    return false;
  }
  return lease_.has_read() ? lease_.queue_record().queue() == own_.id : own_.was_ring_queue;
}

std::optional<v1::NodeClaim> QueueChoice::find_duplicate() const {
  for (const v1::NodeClaim& other : lease_.others().all()) {
    if (!own_.is_shared && is_live(other) && other.queue() == own_.id) {
      return other;
    }
  }
  return std::nullopt;
}

Task<Result<>> QueueChoice::offer() {
  co_return co_await offers_.get("", Duration(0), [this] { return run_offer(); });
}

// As with a node ID, each node writes its offer in its claim and then reads the others' claims. A
// node that sees another's offer backs off for a random time.
Task<Result<>> QueueChoice::run_offer() {
  const auto is_offering = [](const v1::NodeClaim& other) {
    return is_live(other) && other.offers_queue();
  };

  for (int tries = 0; tries < kMaxOffers && !is_chosen(); ++tries) {
    lease_.own().set_offers_queue(true);
    Result<> result = co_await renew_();
    if (result && !is_chosen() && std::ranges::none_of(lease_.others().all(), is_offering)) {
      result = co_await record(own_.id);
    }
    lease_.own().set_offers_queue(false);
    LEVEE_CO_TRY(result);

    LEVEE_CO_TRY(co_await renew_());
    if (!is_chosen()) {
      co_await clock_.sleep(std::chrono::milliseconds(random_number() % kLongestBackoff.count()));
    }
  }
  co_return Result<>();
}

Task<Result<>> QueueChoice::take() {
  LEVEE_CO_TRY(co_await renew_());
  LEVEE_CO_TRY(co_await record(own_.id));
  LEVEE_CO_TRY(co_await renew_());
  must_take_ = false;
  co_return Result<>();
}

Task<Result<>> QueueChoice::maintain() {
  // A queue that every node can open is preferred to one that is on a single node's disk.
  if (must_take_ || (own_.is_shared && !lease_.queue_record().is_shared())) {
    co_return co_await take();
  }
  if (!is_chosen() && LEVEE_CO_TRY(co_await own_.is_used())) {
    co_return co_await offer();
  }
  co_return Result<>();
}

Task<Result<bool>> QueueChoice::withdraw_if_unused() {
  if (own_.is_shared || !is_here() || LEVEE_CO_TRY(co_await own_.is_used())) {
    co_return false;
  }

  // Another node may have taken over since the last read.
  LEVEE_CO_TRY(co_await renew_());
  if (lease_.queue_record().queue() != own_.id) {
    co_return false;
  }
  LEVEE_CO_TRY(co_await record(0));
  co_return true;
}

Task<Result<>> QueueChoice::record(std::uint64_t queue) {
  v1::QueueRecord record;
  record.set_queue(queue);
  record.set_folder(lease_.own().folder());
  record.set_is_shared(own_.is_shared);
  record.set_recorded_at(
      std::max(lease_.queue_record().recorded_at() + 1, microseconds_of(clock_.now())));
  LEVEE_CO_TRY(co_await registry_.write(record));

  if (queue != 0) {
    spdlog::info("this node's job queue is the ring's");
  }
  co_return Result<>();
}

}  // namespace levee::cluster
