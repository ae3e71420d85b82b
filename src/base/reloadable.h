#pragma once

#include <memory>
#include <mutex>
#include <utility>

namespace levee {

// A value that a reload may replace while other threads use it. Copies share the one value.
// Thread-safe.
template <class Value>
class Reloadable {
 public:
  Reloadable() : Reloadable(Value()) {}
  explicit Reloadable(Value value) { set(std::move(value)); }

  // The result stays as it is, whatever is set later.
  std::shared_ptr<const Value> get() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->value;
  }

  void set(Value value) {
    auto next = std::make_shared<const Value>(std::move(value));
    const std::scoped_lock lock(state_->mutex);
    state_->value.swap(next);
  }

 private:
  struct State {
    std::mutex mutex;
    std::shared_ptr<const Value> value;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace levee
