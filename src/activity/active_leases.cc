#include "activity/active_leases.h"

namespace levee::activity {

Duration ActiveLeases::Lease::take_uncharged(Time now) {
  const Time until = std::max(std::min(now, expires), charged_until);
  return until - std::exchange(charged_until, until);
}

void ActiveLeases::open(std::string_view token, std::string_view account, Time now, Time expires) {
  const std::scoped_lock lock(mutex_);
  if (leases_.size() < kCapacity) {
    leases_[key_of(token)] = {
        .account = std::string(account), .granted = now, .charged_until = now, .expires = expires};
  }
}

void ActiveLeases::extend(std::string_view token, Time expires) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = leases_.find(key_of(token)); found != leases_.end()) {
    found->second.expires = expires;
  }
}

std::optional<ActiveLeases::Ended> ActiveLeases::close(std::string_view token, Time now) {
  const std::scoped_lock lock(mutex_);
  auto taken = leases_.extract(key_of(token));
  if (!taken) {
    return std::nullopt;
  }

  Lease& lease = taken.mapped();
  const Duration uncharged = lease.take_uncharged(now);
  return Ended{std::move(lease.account), lease.charged_until - lease.granted, uncharged};
}

std::size_t ActiveLeases::charge(Time now, HeavyHitters<AccountTally>& accounts) {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, lease] : leases_) {
    accounts.add(lease.account, {.worker_time = lease.take_uncharged(now)});
  }

  absl::erase_if(leases_, [now](const auto& each) { return each.second.expires <= now; });
  return leases_.size();
}

}  // namespace levee::activity
