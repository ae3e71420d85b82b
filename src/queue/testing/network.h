#pragma once

#include <map>
#include <memory>
#include <random>
#include <set>
#include <string>

#include "queue/service.h"

namespace levee::queue {

// Each rate is a probability, from 0 to 1.
struct NetworkFaults {
  Duration max_delay{0};  // Each way.
  double refused_call = 0;
  double lost_request = 0;
  double lost_reply = 0;
};

// Carries the calls between services on one loop, in simulated time.
class SimulatedNetwork {
 public:
  SimulatedNetwork(Loop& loop, Clock& clock, std::uint64_t seed)
      : loop_(loop), clock_(clock), random_(seed) {}

  // Puts the service at that address, and returns what it calls the others with.
  std::unique_ptr<Peers> attach(const std::string& address, Service& service);

  // Calls to and from the service that is there fail from now on.
  void detach(const std::string& address) { services_.erase(address); }

  void set_faults(const NetworkFaults& faults) { faults_ = faults; }

  // Calls in that direction hang until they time out, as do the replies to those under way.
  void cut(const std::string& from, const std::string& to) { cuts_.emplace(from, to); }
  void heal() { cuts_.clear(); }

  // Makes every address lead back to the caller, as loopback addresses do on different hosts.
  void loop_back() { loops_back_ = true; }

  bool is_idle() const { return deliveries_.is_idle(); }

 private:
  class Endpoint;
  struct Exchange;

  Task<> deliver(std::shared_ptr<Exchange> exchange);
  Task<std::optional<Result<std::string>>> carry(Exchange& exchange);
  Task<> delay();
  bool happens(double chance) { return std::bernoulli_distribution(chance)(random_); }

  Loop& loop_;
  Clock& clock_;
  std::mt19937_64 random_;
  NetworkFaults faults_;
  std::map<std::string, Service*> services_;
  std::set<std::pair<std::string, std::string>> cuts_;
  bool loops_back_ = false;
  Scope deliveries_;
};

}  // namespace levee::queue
