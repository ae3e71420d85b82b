#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/metrics.h"
#include "messages/service.h"
#include "search/coverage.h"
#include "search/index.h"

namespace levee::search {

struct IndexerOptions {
  messages::OwnsChannel owns;

  // Stands for the store's history, and differs once that has been replaced, as by a restore. A
  // checkpoint of another lineage counts for nothing. Any loop may call it.
  std::function<std::uint64_t()> lineage;

  // For the writes that wait to be indexed. Those that don't fit are read from the store later.
  // As much again may be on its way into the index.
  std::size_t buffer_bytes = 16 << 20;

  // How soon deleted terms must leave the index's files. Absent if only erasures remove them.
  std::optional<Duration> scrub_within;
};

// Keeps an index up to date with the channels that this node owns, in the accounts that have been
// searched. Construct it before the service's first write. Any loop may call it.
class Indexer final : public Coverage {
 public:
  Indexer(messages::Service& messages, Index& index, Loops& loops, Clock& clock, Metrics& metrics,
          IndexerOptions options);
  ~Indexer() override;

  // Resumes with the accounts that the index holds. Call it once the node owns its channels.
  void start();

  // Blocks until background work has ended. Call it before the loops stop. Writes may go on.
  void stop();

  // Compares every channel with its checkpoint again. Call it, from any thread, when this node may
  // have gained channels, or when the messages have moved to another store.
  void verify_all();

  Task<std::optional<IndexId>> cover(std::string_view account) override;

  // Call it once the store has lost the subject's messages, and then again until it gives true:
  // they are then in none of the index's files, and this node won't add them again. It needs no
  // `start`. Each call returns promptly, and the work goes on between them.
  Task<Result<bool>> erase(const messages::Erasure& erasure);

 private:
  struct Parts;

  Task<std::optional<IndexId>> start_covering(std::string_view account);

  const std::unique_ptr<Parts> parts_;
};

}  // namespace levee::search
