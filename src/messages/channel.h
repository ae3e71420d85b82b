#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/signal.h"
#include "messages/fenced_writer.h"
#include "messages/high_water_cache.h"
#include "messages/import/import.h"
#include "messages/pages/page_cache.h"
#include "messages/write.h"

namespace levee::messages {

// One channel's traffic to the store, on the loop that owns it. It exists only while it is in use.
//
// Writes take turns, so IDs become visible in order, and those that arrive during a turn share the
// next. Reads have a few slots. So a flood queues behind itself, and past a limit it alone is shed.
class Channel {
 public:
  static constexpr std::size_t kConcurrentReads = 4;
  static constexpr std::size_t kMaxWaitingReads = 2048;
  static constexpr std::size_t kMaxWaitingWrites = 20'000;

  // What a loop's channels share.
  struct Context {
    LiveStore& store;
    Clock& clock;
    Sequence& sequence;
    Generations& generations;
    HighWaters& high_waters;
    FencedWriter& writer;
    int node_id;  // For a store that isn't shared. On one that is, each permit gives it.
  };

  Channel(Context context, std::string name) : context_(context), name_(std::move(name)) {}

  const std::string& name() const { return name_; }

  Task<Result<std::vector<WriteResult>>> write(std::vector<Write> writes);
  Task<Result<std::vector<ImportResult>>> import(std::vector<Import> imports);

  // Tries to finish a write whose outcome is unknown, which every other turn does first too.
  Task<Result<>> settle();

  // Hold the permit while reading the channel from the store.
  Task<Result<Semaphore::Permit>> begin_read();

  // A point up to which all is visible, and below which nothing more will be written.
  Task<Result<Version>> horizon();

  // How many turns have ended since this object was made.
  std::uint64_t turns() const { return turns_; }
  Signal& turn_ended() { return turn_ended_; }

 private:
  struct Round {
    std::vector<Write> writes;
    std::optional<Result<std::vector<WriteResult>>> results;
    Signal done;
  };

  Task<> lead(Round& round);
  Task<Result<std::vector<WriteResult>>> commit(std::span<Write> writes);
  void end_turn();
  Failure overloaded(std::string_view what) const;

  const Context context_;
  const std::string name_;

  Semaphore turn_{1};
  std::shared_ptr<Round> gathering_;
  Semaphore read_slots_{kConcurrentReads};

  std::uint64_t turns_ = 0;
  Signal turn_ended_;
};

}  // namespace levee::messages
