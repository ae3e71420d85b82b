#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include <absl/container/node_hash_map.h>

namespace levee::api {

// Divides a capacity among tenants that aren't known in advance. Thread-safe.
//
// The limit is a dynamic threshold: a tenant may hold at most as much as remains free. So one
// flooding tenant gets half of the capacity, two get a third each, and those that hold most are
// refused first, while some capacity is still free for a new tenant.
class TenantQuota {
 public:
  // Releases its amount when it is destroyed.
  class Reservation {
   public:
    Reservation(Reservation&& other) noexcept
        : quota_(std::exchange(other.quota_, nullptr)),
          usage_(other.usage_),
          amount_(other.amount_) {}
    ~Reservation();

   private:
    friend class TenantQuota;
    using Usage = std::pair<const std::string, std::size_t>;

    Reservation(TenantQuota& quota, Usage& usage, std::size_t amount)
        : quota_(&quota), usage_(&usage), amount_(amount) {}

    TenantQuota* quota_;
    Usage* usage_;
    std::size_t amount_;
  };

  // The last eighth of the capacity is only for amounts up to `small`. No tenant gets more than
  // `most_each`, however much is free.
  TenantQuota(std::size_t capacity, std::size_t small,
              std::size_t most_each = std::numeric_limits<std::size_t>::max())
      : capacity_(capacity), small_(small), most_each_(most_each) {}

  // `amount` must not be 0. While nothing is held, any amount is granted. Otherwise at least
  // `keep_free` of the capacity must remain.
  std::optional<Reservation> reserve(const std::string& tenant, std::size_t amount,
                                     std::size_t keep_free = 0);

 private:
  bool may_reserve(std::size_t held, std::size_t amount, std::size_t keep_free) const;

  const std::size_t capacity_;
  const std::size_t small_;
  const std::size_t most_each_;

  std::mutex mutex_;
  std::size_t total_ = 0;
  absl::node_hash_map<std::string, std::size_t> usage_by_tenant_;
};

}  // namespace levee::api
