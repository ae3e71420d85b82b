#pragma once

#include <map>
#include <string>
#include <utility>

#include "kv/codec.h"
#include "kv/kv.h"

namespace levee::kv {

// A record that a transaction has read, and may change.
template <class Record>
class OpenRecord {
 public:
  // For a key that is known not to be stored.
  OpenRecord() = default;

  OpenRecord(Reader& reader, const std::string& key)
      : stored_(reader.get(key)), record_(stored_ ? decode<Record>(key, *stored_) : Record{}) {}

  Record& get() { return record_; }

  // Writes the record under the key that it was read from, unless it is unchanged.
  void save(Transaction& transaction, const std::string& key) const {
    if (record_ == Record{}) {
      if (stored_) {
        transaction.erase(key);
      }
    } else if (const std::string_view value = encode_briefly(record_); value != stored_) {
      transaction.put(key, std::string(value));
    }
  }

 private:
  Value stored_;
  Record record_{};
};

// A write-back cache of one type of record, for one transaction. However often a record changes, it
// is read once and written once. One that ends unchanged is not written.
template <class Record>
class WriteBackCache {
 public:
  explicit WriteBackCache(Transaction& transaction) : transaction_(transaction) {}

  // Returns the record, for the caller to change. The reference is valid until `save`.
  Record& open(const std::string& key) {
    return records_.try_emplace(key, transaction_, key).first->second.get();
  }

  // The same without the read, for a key that is known not to be stored.
  Record& create(std::string key) { return records_[std::move(key)].get(); }

  // Writes the changes to the transaction, where scans see them, and empties the cache.
  void save() {
    for (const auto& [key, record] : records_) {
      record.save(transaction_, key);
    }
    records_.clear();
  }

 private:
  Transaction& transaction_;
  std::map<std::string, OpenRecord<Record>> records_;
};

}  // namespace levee::kv
