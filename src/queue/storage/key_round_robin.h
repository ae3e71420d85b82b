#pragma once

#include <optional>
#include <string>

#include "kv/kv.h"
#include "queue/storage/records.h"

namespace levee::queue {

// The order in which a function's lines take turns, during one transaction. It lives on disk, so
// any number of keys costs no memory. The line without a key, "", takes part like any other, but
// its seat is part of the function's record.
class KeyRoundRobin {
 public:
  KeyRoundRobin(kv::Transaction& transaction, const FunctionPath& path, FunctionRecord& function);

  // The line whose turn comes first, though perhaps not yet.
  std::optional<KeyTurn> first() const;

  // Whether more than one line has a seat.
  bool has_several_turns() const;

  // Seats a line behind all whose turn comes by `at`, or leaves it without a seat for kNever.
  void set_turn(const std::string& key, KeyQueueRecord& key_queue, Time at);

  // A key that has just arrived need not wait for a whole round, which a flood can make long: the
  // last few newcomers get every other turn, newest first.
  void add_new_key(const std::string& key);
  std::optional<std::string> take_new_key();
  void note_served(const std::string& key);

 private:
  void remove_turn(const Turn& turn);

  kv::Transaction& transaction_;
  const FunctionPath& path_;
  RoundRobinRecord& record_;
  const KeyQueueRecord& unkeyed_;
};

}  // namespace levee::queue
