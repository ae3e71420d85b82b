#pragma once

#include <optional>
#include <string>

#include "kv/kv.h"
#include "queue/storage/records.h"

namespace levee::queue {

// The order in which a function's lines take turns, during one transaction. It lives on disk, so
// any number of keys costs no memory. The line without a key, "", takes part like any other, but
// its seat is part of the function's record.
class Rotation {
 public:
  Rotation(kv::Transaction& transaction, const FunctionPath& path, FunctionRecord& function);

  // The line whose turn comes first, though perhaps not yet.
  std::optional<Seat> first() const;

  // Whether more than one line has a seat.
  bool is_contested() const;

  // Seats a line behind all whose turn comes by `at`, or leaves it without a seat for kNever.
  void seat(const std::string& key, LineRecord& line, Time at);

  // A key that has just arrived need not wait for a whole round, which a flood can make long: the
  // last few newcomers get every other turn, newest first.
  void welcome(const std::string& key);
  std::optional<std::string> take_newcomer();
  void note_turn(const std::string& key);

 private:
  void vacate(const Turn& turn);

  kv::Transaction& transaction_;
  const FunctionPath& path_;
  RotationRecord& record_;
  const LineRecord& unkeyed_;
};

}  // namespace levee::queue
