#include "api/http/connection_slots.h"

namespace levee::api::http {
namespace {

constexpr std::size_t kMaxRefusedPerLoop = 64;

}  // namespace

Task<> ConnectionSlots::make_room() {
  const std::size_t own = Loop::current().index();
  for (std::size_t step = 1; step < loops_.size() && is_full() && local().waiting.empty(); ++step) {
    co_await run_on(loops_.at((own + step) % loops_.size()), evict_longest_waiting());
  }
}

Task<> ConnectionSlots::evict_longest_waiting() {
  if (is_full() && !local().waiting.empty()) {
    admission_.count_shed_connection();
    local().waiting.front()->evict();
  }
  co_return;
}

ConnectionSlot::ConnectionSlot(ConnectionSlots& slots, std::function<void()> close)
    : slots_(slots), local_(slots.local()), close_(std::move(close)), list_(&local_.waiting) {
  if (++slots_.in_use_ > slots_.admission_.max_connections()) {
    slots_.admission_.count_shed_connection();
    if (local_.waiting.empty()) {
      --slots_.in_use_;
      list_ = &local_.refused;
    }
    if (!is_refused() || local_.refused.size() == kMaxRefusedPerLoop) {
      list_->front()->evict();
    }
  }
  position_ = list_->insert(list_->end(), this);
}

ConnectionSlot::~ConnectionSlot() {
  release();
  if (is_stream_) {
    --slots_.admission_.stream_connections();
  }
}

void ConnectionSlot::become_stream() {
  release();
  is_stream_ = true;
  ++slots_.admission_.stream_connections();
}

void ConnectionSlot::move_to(std::list<ConnectionSlot*>& list) {
  if (list_ != nullptr) {
    list.splice(list.end(), *list_, position_);
    list_ = &list;
  }
}

void ConnectionSlot::evict() {
  release();
  close_();
}

void ConnectionSlot::release() {
  if (list_ == nullptr) {
    return;
  }

  if (!is_refused()) {
    --slots_.in_use_;
  }
  std::exchange(list_, nullptr)->erase(position_);
}

}  // namespace levee::api::http
