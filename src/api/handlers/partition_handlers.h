#pragma once

#include "api/dispatcher.h"
#include "levee/v1/partitions.pb.h"
#include "messages/service.h"

namespace levee::api {

// The operation of partitions.proto.
class PartitionHandlers {
 public:
  PartitionHandlers(Dispatcher& dispatcher, messages::Service& service);

 private:
  Task<Result<v1::PartitionSurvey>> survey(const v1::SurveyPartitionsRequest& request,
                                           const Call& call);

  messages::Service& service_;
};

}  // namespace levee::api
