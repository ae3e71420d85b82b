#pragma once

#include <map>
#include <string>

#include "kv/codec.h"
#include "kv/kv.h"

namespace levee::kv {

// A write-back cache of one type of record, for one transaction. However often a record changes, it
// is read once and written once. One that ends unchanged is not written.
template <class Record>
class WriteBackCache {
 public:
  explicit WriteBackCache(Transaction& transaction) : transaction_(transaction) {}

  // Returns the record, for the caller to change. The reference is valid until `save`.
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

  // The same without the read, for a key that is known not to be stored.
  Record& create(const std::string& key) { return entries_[key].record; }

  // Writes the changes to the transaction, where scans see them, and empties the cache.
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
