#include "partitions/survey.h"

#include "partitions/survey_state.h"

namespace levee::partitions {
namespace {

// One call ends after this many reads, or rows, whichever comes first.
constexpr std::size_t kSurveyReads = 200;
constexpr std::size_t kSurveyRows = 20'000;
constexpr std::size_t kSurveyRowsPerRead = 2'000;

}  // namespace

Task<Result<v1::PartitionSurvey>> run_survey(messages::Service& service,
                                             const v1::SurveyPartitionsRequest& request) {
  const auto store_width = LEVEE_CO_TRY(co_await service.bucket_width());
  SurveyState survey =
      LEVEE_CO_TRY(request.has_cursor() ? SurveyState::resume(request.cursor())
                                        : SurveyState::begin(request, store_width));

  std::vector<std::string> channels;
  if (!survey.covers_one_channel()) {
    channels = LEVEE_CO_TRY(co_await service.channels(survey.channel(), kSurveyReads));
  }
  auto next_channel = channels.begin();

  for (std::size_t reads = 0, rows = 0; reads < kSurveyReads && rows < kSurveyRows; ++reads) {
    if (!survey.next_id()) {
      // Each channel takes at least one read, so the list runs out only if no more channels exist.
      if (next_channel == channels.end()) {
        co_return survey.final_result();
      }
      survey.start_channel(*next_channel++);
    }

    const messages::RowQuery query{.oldest = *survey.next_id(),
                                   .order = messages::Order::kOldestFirst,
                                   .limit = kSurveyRowsPerRead,
                                   .with_markers = true};
    const messages::RowSlice slice = LEVEE_CO_TRY(co_await service.read(survey.channel(), query));
    survey.add(slice);
    rows += slice.rows.size();
  }
  co_return survey.partial_result();
}

}  // namespace levee::partitions
