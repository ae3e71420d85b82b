#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/loop.h"

// A loop can switch tenants only when a task suspends. So a computation over much data, such as
// parsing a large request, runs on the loop's helper thread, which the kernel can interrupt.
namespace levee {

// Parsing, copying or encoding this much takes a few hundred microseconds.
inline constexpr std::size_t kMaxBytesOnLoop = 256 << 10;

// Returns the result of `work`, which goes through about `bytes` of data. It may run on another
// thread, so it must not use the loop's state.
template <class Work, class Value = std::invoke_result_t<Work>>
Task<Value> offload(std::size_t bytes, Work work) {
  if (bytes <= kMaxBytesOnLoop) {
    co_return work();
  }

  if constexpr (std::is_void_v<Value>) {
    co_await Loop::current().helper().run(std::move(work));
  } else {
    std::optional<Value> value;
    co_await Loop::current().helper().run([&] { value.emplace(work()); });
    co_return std::move(*value);
  }
}

// Destroys `value`, which holds about `bytes`. Freeing much memory takes milliseconds too.
template <class T>
void discard(std::size_t bytes, T value) {
  if (bytes > kMaxBytesOnLoop) {
    Loop::current().helper().post([value = std::move(value)] {});
  }
}

}  // namespace levee
