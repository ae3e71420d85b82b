#pragma once

#include "base/task.h"
#include "levee/v1/partitions.pb.h"
#include "messages/service.h"

namespace levee::partitions {

// Begins a survey of the partitions' sizes, or resumes one from the request's cursor. One call
// reads a bounded part of the store, and its result has a cursor unless the survey is complete. It
// reads as an export does, so it is the same on every engine. The arguments must outlive the task.
Task<Result<v1::PartitionSurvey>> run_survey(messages::Service& service,
                                             const v1::SurveyPartitionsRequest& request);

}  // namespace levee::partitions
