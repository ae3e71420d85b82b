#pragma once

#include <mutex>

#include "cluster/membership.h"
#include "live/network.h"

namespace levee::live {

// The Network of a real ring.
class RingNetwork final : public Network {
 public:
  explicit RingNetwork(cluster::Membership& membership) : membership_(membership) {}

  bool is_shared() const override { return membership_.is_shared(); }
  std::int64_t epoch() override;
  Time resolved_before() const override { return membership_.view()->resolved_before; }
  std::optional<int> owner_of(std::string_view channel) const override;
  std::vector<int> other_nodes() const override;

 private:
  Task<Result<std::string>> send(int node, const wire::Proto& request,
                                 std::stop_token stop) override;

  cluster::Membership& membership_;

  std::mutex mutex_;
  std::int64_t epoch_ = 0;
  std::stop_token owners_changed_;
  std::int64_t term_ = 0;
};

}  // namespace levee::live
