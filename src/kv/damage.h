#pragma once

#include <string>
#include <utility>

#include "kv/kv.h"

namespace levee::kv {

// An Abort for a record that can't be decoded, is missing, or contradicts another. It carries the
// record's key, so that the caller can repair that record and go on with everything else.
class Damage : public Abort {
 public:
  explicit Damage(std::string key, const std::string& problem = "a record of the queue is damaged")
      : Abort(problem), key_(std::move(key)) {}

  const std::string& key() const { return key_; }

 private:
  std::string key_;
};

}  // namespace levee::kv
