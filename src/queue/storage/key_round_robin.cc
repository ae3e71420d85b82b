#include "queue/storage/key_round_robin.h"

#include "base/bytes.h"
#include "kv/damage.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kMaxNewcomers = 8;

}  // namespace

Rotation::Rotation(kv::Transaction& transaction, const FunctionPath& path, FunctionRecord& function)
    : transaction_(transaction),
      path_(path),
      record_(function.rotation),
      unkeyed_(function.unkeyed) {}

std::optional<Seat> Rotation::first() const {
  if (unkeyed_.turn && (!record_.first || *unkeyed_.turn < record_.first->turn)) {
    return Seat{*unkeyed_.turn, ""};
  }
  return record_.first;
}

bool Rotation::is_contested() const {
  return record_.keys + (unkeyed_.turn ? 1 : 0) > 1;
}

void Rotation::seat(const std::string& key, LineRecord& line, Time at) {
  if (line.turn && !key.empty()) {
    vacate(*line.turn);
  }

  line.turn = at == kNever ? std::nullopt : std::optional(Turn{at, record_.next_sequence++});
  if (!line.turn || key.empty()) {
    return;
  }

  transaction_.put(keys::seat(path_, *line.turn), key);
  ++record_.keys;
  if (!record_.first || *line.turn < record_.first->turn) {
    record_.first = Seat{*line.turn, key};
  }
}

void Rotation::vacate(const Turn& turn) {
  const std::string seat_key = keys::seat(path_, turn);
  if (record_.keys <= 0 || !record_.first) {
    throw kv::Damage(seat_key, "a line has a seat that its function doesn't count");
  }
  transaction_.erase(seat_key);
  --record_.keys;

  if (record_.keys == 0) {
    record_.first.reset();
  } else if (record_.first->turn == turn) {
    const kv::KeyRange later{kv::key_after(seat_key), prefix_end(keys::seats(path_))};
    std::vector<kv::KeyValue> next = transaction_.scan(later, 1, kv::Isolation::kSerializable);
    if (next.empty()) {
      throw kv::Damage(seat_key, "a seat of a function's rotation is missing");
    }
    record_.first = Seat{keys::turn_of(next.front().key), std::move(next.front().value)};
  }
}

void Rotation::welcome(const std::string& key) {
  if (!is_contested()) {
    return;
  }

  if (record_.newcomers.size() == kMaxNewcomers) {
    record_.newcomers.erase(record_.newcomers.begin());
  }
  record_.newcomers.push_back(key);
}

std::optional<std::string> Rotation::take_newcomer() {
  record_.newcomer_is_next = !record_.newcomer_is_next;
  if (record_.newcomer_is_next || record_.newcomers.empty()) {
    return std::nullopt;
  }

  std::string key = std::move(record_.newcomers.back());
  record_.newcomers.pop_back();
  return key;
}

void Rotation::note_turn(const std::string& key) {
  std::erase(record_.newcomers, key);
}

}  // namespace levee::queue
