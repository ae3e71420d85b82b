#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "live/event.h"
#include "live/sink.h"

namespace levee::live {

// Counts the memory of the events that are waiting for listeners. Thread-safe.
class EventMemory {
 public:
  // Beyond this, each listener may hold much less.
  static constexpr std::size_t kPlentyBytes = 256 << 20;

  // Counts its bytes until it is destroyed.
  class Hold {
   public:
    Hold(EventMemory& memory, std::size_t bytes) : memory_(memory), bytes_(bytes) {
      memory_.bytes_ += bytes_;
    }
    Hold(const Hold&) = delete;
    ~Hold() { memory_.bytes_ -= bytes_; }

    std::size_t bytes() const { return bytes_; }

   private:
    EventMemory& memory_;
    const std::size_t bytes_;
  };

  bool is_short() const { return bytes_ > kPlentyBytes; }

 private:
  std::atomic<std::size_t> bytes_ = 0;
};

// Consecutive changes and signals of one topic, or else a single notice. All the listeners of a
// node share it, and it never changes.
struct Batch {
  // Every event up to `watermark` must already be in its listeners' inboxes.
  Batch(std::string topic_key, std::vector<Event> content, Version watermark, EventMemory& memory);

  const Event* notice() const { return events.front().is_notice() ? &events.front() : nullptr; }
  const Frame& frame(Format format) const { return frames[std::to_underlying(format)]; }

  std::string topic;
  std::vector<Event> events;
  Version cursor;

  // The versions of its first and last changes, if it has any.
  Version first_change = kAfterAll;
  Version last_change = kBeforeAll;

  std::array<Frame, 2> frames;  // Null for a notice.
  EventMemory::Hold hold;
};

using BatchPtr = std::shared_ptr<const Batch>;

// Cuts the events into batches of a bounded size.
std::vector<BatchPtr> to_batches(const std::string& topic, std::vector<Event> events,
                                 Version watermark, EventMemory& memory);

std::size_t size_bytes(const std::vector<Event>& events);

}  // namespace levee::live
