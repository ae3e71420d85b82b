#include "api/admission/tenant_quota.h"

namespace levee::api {

TenantQuota::Reservation::~Reservation() {
  if (quota_ == nullptr) {
    return;
  }

  const std::scoped_lock lock(quota_->mutex_);
  quota_->total_ -= amount_;
  usage_->second -= amount_;
  if (usage_->second == 0) {
    quota_->usage_by_tenant_.erase(quota_->usage_by_tenant_.find(usage_->first));
  }
}

std::optional<TenantQuota::Reservation> TenantQuota::reserve(const std::string& tenant,
                                                             std::size_t amount,
                                                             std::size_t keep_free) {
  const std::scoped_lock lock(mutex_);
  const auto usage = usage_by_tenant_.try_emplace(tenant, 0).first;

  if (!may_reserve(usage->second, amount, keep_free)) {
    if (usage->second == 0) {
      usage_by_tenant_.erase(usage);
    }
    return std::nullopt;
  }

  total_ += amount;
  usage->second += amount;
  return Reservation(*this, *usage, amount);
}

bool TenantQuota::may_reserve(std::size_t held, std::size_t amount, std::size_t keep_free) const {
  if (held + amount > most_each_) {
    return false;
  }
  if (total_ == 0) {
    return true;
  }

  if (total_ + amount + std::max(keep_free, amount <= small_ ? 0 : capacity_ / 8) > capacity_) {
    return false;
  }
  return held == 0 || held + amount <= capacity_ - total_ - amount;
}

}  // namespace levee::api
