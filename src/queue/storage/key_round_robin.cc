#include "queue/storage/key_round_robin.h"

#include "base/bytes.h"
#include "kv/damage.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kMaxNewKeys = 8;

}  // namespace

KeyRoundRobin::KeyRoundRobin(kv::Transaction& transaction, const FunctionPath& path,
                             FunctionRecord& function)
    : transaction_(transaction),
      path_(path),
      record_(function.round_robin),
      unkeyed_(function.unkeyed) {}

std::optional<KeyTurn> KeyRoundRobin::first() const {
  if (unkeyed_.turn && (!record_.first || *unkeyed_.turn < record_.first->turn)) {
    return KeyTurn{*unkeyed_.turn, ""};
  }
  return record_.first;
}

bool KeyRoundRobin::has_several_turns() const {
  return record_.key_count + (unkeyed_.turn ? 1 : 0) > 1;
}

void KeyRoundRobin::set_turn(const std::string& key, KeyQueueRecord& key_queue, Time at) {
  if (key_queue.turn && !key.empty()) {
    remove_turn(*key_queue.turn);
  }

  key_queue.turn = at == kNever ? std::nullopt : std::optional(Turn{at, record_.next_sequence++});
  if (!key_queue.turn || key.empty()) {
    return;
  }

  transaction_.put(keys::key_turn(path_, *key_queue.turn), key);
  ++record_.key_count;
  if (!record_.first || *key_queue.turn < record_.first->turn) {
    record_.first = KeyTurn{*key_queue.turn, key};
  }
}

void KeyRoundRobin::remove_turn(const Turn& turn) {
  const std::string turn_key = keys::key_turn(path_, turn);
  if (record_.key_count <= 0 || !record_.first) {
    throw kv::Damage(turn_key, "a key has a turn that its function doesn't count");
  }
  transaction_.erase(turn_key);
  --record_.key_count;

  if (record_.key_count == 0) {
    record_.first.reset();
  } else if (record_.first->turn == turn) {
    const kv::KeyRange later{kv::key_after(turn_key), prefix_end(keys::key_turns(path_))};
    std::vector<kv::KeyValue> next = transaction_.scan(later, 1, kv::Isolation::kSerializable);
    if (next.empty()) {
      throw kv::Damage(turn_key, "a turn of a function's keys is missing");
    }
    record_.first = KeyTurn{keys::turn_of(next.front().key), std::move(next.front().value)};
  }
}

void KeyRoundRobin::add_new_key(const std::string& key) {
  if (!has_several_turns()) {
    return;
  }

  if (record_.new_keys.size() == kMaxNewKeys) {
    record_.new_keys.erase(record_.new_keys.begin());
  }
  record_.new_keys.push_back(key);
}

std::optional<std::string> KeyRoundRobin::take_new_key() {
  const bool is_next = std::exchange(record_.new_key_is_next, !record_.new_key_is_next);
  if (!is_next || record_.new_keys.empty()) {
    return std::nullopt;
  }

  std::string key = std::move(record_.new_keys.back());
  record_.new_keys.pop_back();
  return key;
}

void KeyRoundRobin::note_served(const std::string& key) {
  std::erase(record_.new_keys, key);
}

}  // namespace levee::queue
