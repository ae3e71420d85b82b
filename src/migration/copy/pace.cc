#include "migration/copy/pace.h"

#include "base/text.h"

namespace levee::migration {

Result<v1::Pace> merged_pace(const v1::Pace& current, const v1::Pace& asked) {
  v1::Pace pace;
  pace.set_parallelism(4);
  pace.set_rate(0);
  pace.set_max_latency_ms(100);
  pace.set_sample_percent(1);
  pace.MergeFrom(current);
  pace.MergeFrom(asked);

  LEVEE_TRY(check_range("parallelism", pace.parallelism(), 1, 256));
  LEVEE_TRY(check_range("rate", pace.rate(), 0, 1'000'000'000));
  LEVEE_TRY(check_range("max_latency_ms", pace.max_latency_ms(), 0, 60'000));
  LEVEE_TRY(check_range("sample_percent", pace.sample_percent(), 0, 100));
  return pace;
}

}  // namespace levee::migration
