#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "api/frontend/frontend.h"
#include "api/handlers/search_handlers.h"
#include "server/config/memory_split.h"
#include "server/ring_node.h"
#include "stores/opener.h"

namespace levee::server {

// A node's part in search: its index, the indexer and the operations. The index is the one of
// --search, or else the embedded one, which answers only while the messages are embedded too.
// Construct it before the first write.
class SearchNode {
 public:
  struct Parts {
    api::Frontend::Context context;
    stores::Opener& opener;
    RingNode& ring;
    messages::Service& messages;
    SearchMemory memory;

    // Absent for a command, whose index is scrubbed only for erasures.
    std::optional<Duration> scrub_within;
  };

  static Result<std::unique_ptr<SearchNode>> create(const Parts& parts);
  SearchNode(const Parts& parts, std::unique_ptr<search::Index> index, std::stop_source shutdown);

  // For a server, once the message store is open and before anything uses the index. Removes an
  // embedded index that has no more use. Blocks.
  Result<> prepare_folder();

  // Begins to index, unless it has. Erasures don't need it.
  void start();

  // Blocks until background work has ended, so the loops must still be running.
  void stop();

  // These two are for any thread, and do nothing unless it is indexing.
  void on_new_owners();
  void on_new_store();

  cluster::RingIndexer& indexer() { return ring_indexer_; }

 private:
  bool has_url() const { return !parts_.opener.settings().search_url.empty(); }
  bool has_shared_store() const { return parts_.ring.membership().is_shared(); }
  search::IndexerOptions indexer_options();
  Result<> claim_index();
  void claim_memory();

  const Parts parts_;
  const std::filesystem::path data_;
  bool was_served_with_url_;

  // Zero for the embedded index, which goes with its folder when the store's history is replaced.
  std::uint64_t own_lineage_ = 0;

  std::atomic<bool> is_indexing_ = false;
  std::once_flag memory_claimed_;
  std::stop_source shutdown_;

  const std::unique_ptr<search::Index> index_;
  search::Indexer indexer_;
  cluster::RingIndexer ring_indexer_;
  search::Service service_;
  api::SearchHandlers handlers_;
};

}  // namespace levee::server
