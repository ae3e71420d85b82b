#pragma once

#include <stop_token>

#include "api/dispatcher.h"
#include "cluster/ring_indexer.h"
#include "erasure/deployment.h"
#include "maintenance/file_scrubber.h"
#include "messages/service.h"
#include "migration/migrator.h"
#include "server/ring_node.h"

namespace levee::server {

// Takes an erasure's work to this node's services or, in a ring, to the node that must do it.
class RingDeployment final : public erasure::Deployment {
 public:
  struct Parts {
    api::Dispatcher& dispatcher;
    migration::Migrator& migrator;
    RingNode& ring;
    messages::Service& messages;
    maintenance::FileScrubber& scrubber;
    cluster::RingIndexer& indexer;
  };

  RingDeployment(const Parts& parts, std::stop_token stop)
      : parts_(parts), owns_(parts.ring.owns_channel()), stop_(std::move(stop)) {}

  bool owns(std::string_view channel) const override { return owns_(channel); }
  Task<Result<messages::Erased>> erase(std::string_view channel, messages::Erase write) override;
  Task<Result<v1::ErasureStep>> erase_jobs(v1::EraseJobsRequest request) override;
  Task<Result<v1::ErasureStep>> scrub_files(v1::ScrubFilesRequest request) override;
  Task<Result<bool>> erase_from_index(const messages::Erasure& erasure,
                                      std::string& cursor) override {
    return parts_.indexer.erase(erasure, cursor);
  }
  Task<Result<erasure::Stores>> stores() override;
  Task<Result<>> settle_migration() override { return parts_.migrator.settle_journal(stop_); }
  std::optional<Time> in_doubt_until(Time time) const override;

 private:
  Task<Result<v1::ErasureStep>> call_queue_holder(const wire::Proto& request);

  const Parts parts_;
  const messages::OwnsChannel owns_;
  const std::stop_token stop_;
};

}  // namespace levee::server
