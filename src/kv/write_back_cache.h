#pragma once

#include <map>
#include <string>

#include "kv/codec.h"
#include "kv/kv.h"

namespace levee::kv {

// The records of one kind that a transaction is working on. However often one changes, it is read
// once and written once, and not at all if it ends as it began.
template <class Record>
class WriteBackCache {
 public:
  explicit WriteBackCache(Transaction& transaction) : transaction_(transaction) {}

  // The record to change. The reference lasts until it is saved.
  Record& open(const std::string& key) {
    const auto [entry, is_new] = entries_.try_emplace(key);
    if (is_new) {
      entry->second.stored = transaction_.get(key);
      if (entry->second.stored) {
        entry->second.record = decode<Record>(key, *entry->second.stored);
      }
    }
    return entry->second.record;
  }

  // The same without the read, for a key that can't be stored yet.
  Record& create(const std::string& key) { return entries_[key].record; }

  // Hands the changes to the transaction, where scans see them.
  void save() {
    for (auto& [key, entry] : entries_) {
      Value value = entry.record == Record{} ? Value() : encode(entry.record);
      if (value == entry.stored) {
        continue;
      }

      if (value) {
        transaction_.put(key, std::move(*value));
      } else {
        transaction_.erase(key);
      }
    }
    entries_.clear();
  }

 private:
  struct Entry {
    Value stored;
    Record record{};
  };

  Transaction& transaction_;
  std::map<std::string, Entry> entries_;
};

}  // namespace levee::kv
