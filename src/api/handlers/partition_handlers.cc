#include "api/handlers/partition_handlers.h"

#include "partitions/survey.h"

namespace levee::api {
PartitionHandlers::PartitionHandlers(Dispatcher& dispatcher, messages::Service& service)
    : service_(service) {
  dispatcher.add(*this, &PartitionHandlers::survey);
}

Task<Result<v1::PartitionSurvey>> PartitionHandlers::survey(
    const v1::SurveyPartitionsRequest& request, const Call& /*call*/) {
  return partitions::run_survey(service_, request);
}

}  // namespace levee::api
