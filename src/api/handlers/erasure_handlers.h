#pragma once

#include <functional>

#include "api/dispatcher.h"
#include "erasure/eraser.h"
#include "queue/service.h"

namespace levee::api {

// The operations that read erasures. Any node answers them itself.
class ErasureHandlers {
 public:
  ErasureHandlers(Dispatcher& dispatcher, messages::Service& messages);

 private:
  Task<Result<v1::Erasure>> get(const v1::GetErasureRequest& request, const Call& call);
  Task<Result<v1::ListErasuresResponse>> list(const v1::ListErasuresRequest& request,
                                              const Call& call);

  messages::Service& messages_;
};

// The operations that erase: the start, which goes to the owner of kPolicyChannel, and the steps
// that this owner asks of the other nodes.
class EraserHandlers {
 public:
  // As FileScrubber::scrub_for.
  using ScrubFiles = std::function<Result<v1::ErasureStep>(const v1::ScrubFilesRequest&)>;

  EraserHandlers(Dispatcher& dispatcher, erasure::Eraser& eraser, messages::Service& messages,
                 queue::Service& queue, ScrubFiles scrub_files);

 private:
  Task<Result<v1::Erasure>> start(const v1::StartErasureRequest& request, const Call& call);
  Task<Result<v1::ErasureCounts>> erase_in_channel(const v1::EraseInChannelRequest& request,
                                                   const Call& call);
  Task<Result<v1::ErasureStep>> erase_jobs(const v1::EraseJobsRequest& request, const Call& call);
  Task<Result<v1::ErasureStep>> scrub_files(const v1::ScrubFilesRequest& request, const Call& call);

  Dispatcher& dispatcher_;
  erasure::Eraser& eraser_;
  messages::Service& messages_;
  queue::Service& queue_;
  const ScrubFiles scrub_files_;
};

}  // namespace levee::api
