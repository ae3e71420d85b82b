#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/loop.h"

namespace levee::bench {

// Where the herd's clients send their requests, from one loop. Each says whether it succeeded.
class Target {
 public:
  virtual ~Target() = default;

  // Reads the channel's newest 50 messages.
  virtual Task<bool> read_page(std::string channel) = 0;
  virtual Task<bool> send(std::string channel) = 0;
};

struct Targets {
  std::shared_ptr<Target> herd;
  std::shared_ptr<Target> steady;
};

// Levee's tables for a cql:// URL, and otherwise the HTTP frontends at a list of addresses.
Targets make_targets(std::string_view where, Loop& herd_loop);

}  // namespace levee::bench
