#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <vector>

#include "api/admission/admission_control.h"
#include "base/loop.h"

namespace levee::api::http {

class ConnectionSlot;

// Bounds the number of connections. When all slots are in use, a new connection evicts the one on
// its loop that has waited longest for its client, or else one on another loop. So idle and stalled
// connections can't lock others out.
class ConnectionSlots {
 public:
  ConnectionSlots(AdmissionControl& admission, Loops& loops)
      : admission_(admission), loops_(loops), by_loop_(loops.size()) {}

  // Call it just before taking a slot. If only other loops have a connection to evict, it evicts
  // one.
  Task<> make_room();

 private:
  friend class ConnectionSlot;

  // One loop's connections, so that a request takes no lock.
  struct alignas(64) LoopSlots {
    std::list<ConnectionSlot*> waiting;  // Waiting for their clients, longest wait first.
    std::list<ConnectionSlot*> answering;
    std::list<ConnectionSlot*> refused;  // Over the limit, and open only to be sent the refusal.
  };

  LoopSlots& local() { return by_loop_[Loop::current().index()]; }
  bool is_full() const { return in_use_ >= admission_.max_connections(); }
  Task<> evict_longest_waiting();

  AdmissionControl& admission_;
  Loops& loops_;
  std::atomic<std::size_t> in_use_ = 0;
  std::vector<LoopSlots> by_loop_;
};

// One connection's slot. It belongs to the connection's loop.
class ConnectionSlot {
 public:
  // `close` is called to end the connection if it is evicted.
  ConnectionSlot(ConnectionSlots& slots, std::function<void()> close);
  ~ConnectionSlot();

  ConnectionSlot(const ConnectionSlot&) = delete;
  ConnectionSlot& operator=(const ConnectionSlot&) = delete;

  // True if no slot was free, and none could be evicted because all were being answered.
  bool is_refused() const { return list_ == &local_.refused; }

  void begin_answer() { move_to(local_.answering); }
  void end_answer() { move_to(local_.waiting); }

  // Gives the slot up, because streams have a limit of their own.
  void become_stream();

 private:
  friend class ConnectionSlots;

  void move_to(std::list<ConnectionSlot*>& list);
  void evict();
  void release();

  ConnectionSlots& slots_;
  ConnectionSlots::LoopSlots& local_;
  std::function<void()> close_;
  std::list<ConnectionSlot*>* list_;  // Null once the slot is released.
  std::list<ConnectionSlot*>::iterator position_;
  bool is_stream_ = false;
};

}  // namespace levee::api::http
