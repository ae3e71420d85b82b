#pragma once

#include <atomic>
#include <optional>

#include "engines/opensearch/endpoint.h"
#include "search/index.h"

namespace levee::opensearch {

// Finds or creates Levee's index. Thread-safe, and several nodes may race to create it.
//
// An index has the name that the operator chose, and an alias that ends with its random IndexId.
// Every read and write goes through the alias, so none can reach a later index of the same name.
// An index without Levee's mark in its mappings is never used, changed or deleted.
class Catalog {
 public:
  // Gives nothing if there is no index. One of another version is deleted.
  Result<std::optional<search::IndexId>> look_up(const Endpoint& index);

  Result<search::IndexId> look_up_or_create(const Endpoint& index);

  // What the last look-up found, which may have been lost since.
  std::optional<search::IndexId> last_found() const;

 private:
  std::atomic<search::IndexId> last_found_{};  // No index has the ID zero.
};

Endpoint alias_of(const Endpoint& index, search::IndexId id);

}  // namespace levee::opensearch
