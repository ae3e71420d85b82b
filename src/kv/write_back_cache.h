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
    const auto [draft, is_new] = drafts_.try_emplace(key);
    if (is_new) {
      draft->second.stored = transaction_.get(key);
      if (draft->second.stored) {
        draft->second.record = decode<Record>(key, *draft->second.stored);
      }
    }
    return draft->second.record;
  }

  // The same without the read, for a key that can't be stored yet.
  Record& create(const std::string& key) { return drafts_[key].record; }

  // Hands the changes to the transaction, where scans see them.
  void save() {
    for (auto& [key, draft] : drafts_) {
      Value value = draft.record == Record{} ? Value() : encode(draft.record);
      if (value == draft.stored) {
        continue;
      }

      if (value) {
        transaction_.put(key, std::move(*value));
      } else {
        transaction_.erase(key);
      }
    }
    drafts_.clear();
  }

 private:
  struct Draft {
    Value stored;
    Record record{};
  };

  Transaction& transaction_;
  std::map<std::string, Draft> drafts_;
};

}  // namespace levee::kv
