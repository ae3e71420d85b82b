#pragma once

#include <cstdint>
#include <random>

namespace levee {

// From the system's entropy: for seeds, and for numbers that no other process may share.
inline std::uint64_t random_number() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>()(entropy);
}

}  // namespace levee
