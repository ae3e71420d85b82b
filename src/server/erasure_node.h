#pragma once

#include <optional>
#include <vector>

#include "api/frontend/frontend.h"
#include "api/handlers/erasure_handlers.h"
#include "erasure/eraser.h"
#include "maintenance/file_scrubber.h"
#include "server/job_queue.h"
#include "server/ring_deployment.h"

namespace levee::server {

// A node's part in deleting for good: it runs erasures, removes what has expired, and scrubs files.
class ErasureNode {
 public:
  struct Parts {
    api::Frontend::Context context;
    stores::Opener& opener;
    migration::Migrator& migrator;
    RingNode& ring;
    messages::Service& messages;
    JobQueue& jobs;
    cluster::RingIndexer& indexer;
  };

  // Without `scrub_within`, files are scrubbed only for erasures.
  ErasureNode(const Parts& parts, std::optional<Duration> scrub_within);

  // Resumes the recorded erasures, and blocks until those that a restore has left are applied. Call
  // it once the dispatcher has all its handlers.
  Result<> start();

  // Call it once the node has joined its ring. It needs `scrub_within`.
  void start_upkeep();

  // For the first loop.
  void on_new_owners() { eraser_.reload_soon(); }

  // Blocks until the work on the loops has ended, so they must still be running.
  void stop() { scope_.stop(); }

 private:
  using Pending = std::vector<v1::RecordedErasure>;

  Loop& home() const { return parts_.context.loops.at(0); }
  Result<> apply_to_all_stores(const Pending& pending);
  Result<> apply_to_own_queue(const Pending& pending);

  const Parts parts_;
  const std::optional<Duration> scrub_within_;
  Scope scope_;
  maintenance::FileScrubber scrubber_;
  RingDeployment deployment_;
  erasure::Eraser eraser_;
  api::EraserHandlers handlers_;
};

}  // namespace levee::server
