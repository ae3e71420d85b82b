#pragma once

#include <optional>
#include <string>

#include "kv/kv.h"
#include "queue/storage/records.h"

namespace levee::queue {

// The round robin among a function's key queues, during one transaction. It is stored on disk, so
// keys cost no memory. The queue of the jobs without a key, "", takes part like any other, but its
// turn is stored in the function's record.
class KeyRoundRobin {
 public:
  KeyRoundRobin(kv::Transaction& transaction, const FunctionPath& path, FunctionRecord& function);

  // The earliest turn, which may lie in the future.
  std::optional<KeyTurn> first() const;

  // Whether more than one key queue has a turn.
  bool has_several_turns() const;

  // Gives a key queue a turn behind all that come by `at`. For kNever, it gets no turn.
  void set_turn(const std::string& key, KeyQueueRecord& key_queue, Time at);

  // A key that has just arrived need not wait for a whole cycle, which a flood of keys can make
  // long. The last few new keys get every other turn, newest first.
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
