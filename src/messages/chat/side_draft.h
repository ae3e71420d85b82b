#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/sequence.h"
#include "messages/store.h"

namespace levee::messages {

// The side records that one turn reads and writes. Request the keys, load them together, and then
// work on them without waiting. A key that was neither loaded nor written looks absent.
class SideDraft {
 public:
  explicit SideDraft(VersionSource& versions) : versions_(versions) {}

  void request(SideKey key);

  // Reads what has been requested since the last call, and raises the versions' floor above it.
  // Call it before the first write.
  Task<Result<>> load(LiveStore& store);

  // The record's value as of now, or null.
  const std::string* find(const SideKey& key) const;

  // Whether there is a record or its marker.
  bool has_ever_had(const SideKey& key) const;

  // Whether there is a record that neither this turn nor any after `version` has written.
  bool is_unchanged_since(const SideKey& key, Version version) const;

  // The record gets the turn's last version, unless one is given.
  void put(SideKey key, std::string value, std::optional<Version> version = std::nullopt);
  void remove(SideKey key);

  // Whether nothing has been requested or written.
  bool is_unused() const { return slots_.empty(); }

  std::vector<SideRecord> take_written() &&;

 private:
  struct Slot {
    enum class State { kAbsent, kStored, kWritten };

    State state = State::kAbsent;
    std::optional<std::string> value;
    std::optional<Version> version;
  };

  VersionSource& versions_;
  std::map<SideKey, Slot> slots_;
  std::vector<SideKey> requested_;
};

}  // namespace levee::messages
