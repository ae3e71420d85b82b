#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include "kv/kv.h"

namespace levee::queue {

// Which queue and tier a database belongs to. The IDs are random.
struct Identity {
  enum class State {
    kLive,
    kFilling,  // It is the target of a relocation that hasn't ended.
    kRetired,  // It has been relocated.
  };

  std::uint64_t queue = 0;
  std::string tier;
  std::uint64_t database = 0;  // A relocation carries this over to the new database.
  State state = State::kLive;
  std::uint64_t relocation = 0;

  bool exists() const { return !tier.empty(); }

  auto fields(this auto& self) {
    return std::tie(self.queue, self.tier, self.database, self.state, self.relocation);
  }
  bool operator==(const Identity&) const = default;
};

}  // namespace levee::queue
