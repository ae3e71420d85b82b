#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/scope.h"
#include "levee/v1/ring_notes.pb.h"
#include "messages/ownership.h"
#include "messages/store.h"

namespace levee::cluster {

// Where the messages are at the moment.
struct SharedStores {
  messages::MessageStore* primary = nullptr;
  messages::MessageStore* secondary = nullptr;  // The other store of a migration, or null.
};

inline Time time_at(std::int64_t unix_microseconds) {
  return Time(Duration(unix_microseconds));
}

inline std::int64_t microseconds_of(Time time) {
  return time.time_since_epoch().count();
}

// Reads and writes the ring's notes, which ring_notes.proto describes, in the shared store. A read
// sees every write that ended before it began. Every failure is kUnavailable.
//
// During a migration each write is also sent to the other store, in the background, so that the
// ring's notes are already there when it becomes the primary. It belongs to one loop.
class Registry {
 public:
  using FindStores = std::function<Task<Result<SharedStores>>()>;

  struct Records {
    std::vector<messages::InDoubtPeriod> in_doubt_periods;
    v1::QueueRecord queue;  // Blank if there is none.
  };

  Registry(FindStores find_stores, Scope& scope)
      : find_stores_(std::move(find_stores)), scope_(scope) {}

  Task<Result<std::vector<v1::NodeClaim>>> read_claims();

  // Leaves out the in-doubt periods whose watch ended before `since`.
  Task<Result<Records>> read_records(Time since);

  Task<Result<>> write(const v1::NodeClaim& claim);
  Task<Result<>> write(messages::InDoubtPeriod period);
  Task<Result<>> write(const v1::QueueRecord& record);

  Task<Result<>> erase(const v1::NodeClaim& claim);
  Task<Result<>> erase(messages::InDoubtPeriod period);

 private:
  Task<Result<SharedStores>> stores();
  Task<Result<std::vector<messages::Note>>> read_namespace(std::string_view note_namespace,
                                                           std::string after);
  Task<Result<>> write_note(std::string_view note_namespace, messages::Note note, Time stamp);
  Task<> copy_to(messages::MessageStore& secondary, std::string_view note_namespace,
                 messages::Note note, Time stamp);

  const FindStores find_stores_;
  Scope& scope_;
  int copies_under_way_ = 0;
};

}  // namespace levee::cluster
