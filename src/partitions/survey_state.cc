#include "partitions/survey_state.h"

#include <array>

#include <absl/strings/escaping.h>

#include "base/text.h"
#include "messages/bucket_width.h"
#include "wire/schema.h"

namespace levee::partitions {
namespace {

using std::chrono::hours;

constexpr hours kDefaultBucket = std::chrono::days(10);

// Beyond this a partition strains compaction and repair, on Cassandra and on ScyllaDB.
constexpr std::int64_t kDefaultMaxBytes = 100'000'000;

constexpr int kLargestShown = 20;
constexpr std::array<std::uint64_t, 7> kSizeBounds = {
    1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000,
};

std::uint64_t stored_bytes(const messages::Message& message) {
  std::uint64_t bytes = sizeof(message.id) + sizeof(message.version) + message.author_id.size() +
                        message.content.size() + message.metadata.size();
  for (const std::string& user : message.mentions) {
    bytes += user.size();
  }
  return bytes;
}

// The bucket width at which the partition would fit. Its rate is measured over the span of its
// rows, which may be only a part of the bucket.
int narrower_hours(const v1::Partition& partition, std::uint64_t max_bytes) {
  const std::chrono::seconds span(partition.last().seconds() - partition.first().seconds());
  const double fitting = static_cast<double>(max_bytes) / static_cast<double>(partition.bytes());
  return std::max(static_cast<int>(span * fitting / hours(1)), 1);
}

bool has_valid_times(const v1::Partition& partition) {
  return wire::to_time("start", partition.start()) && wire::to_time("first", partition.first()) &&
         wire::to_time("last", partition.last());
}

// A cursor comes from the client, so it may hold anything.
bool is_valid(const v1::PartitionSurveyState& state) {
  const v1::PartitionSurvey& found = state.found();
  return check_name("channel", state.channel()) &&
         check_range("bucket_hours", found.bucket_hours(), 1, messages::kMaxBucketWidth.count()) &&
         found.sizes_size() == kSizeBounds.size() + 1 && found.largest_size() <= kLargestShown &&
         has_valid_times(state.open()) && std::ranges::all_of(found.largest(), has_valid_times);
}

}  // namespace

Result<SurveyState> SurveyState::begin(const v1::SurveyPartitionsRequest& request,
                                       std::optional<hours> store_width) {
  const std::int64_t width = request.has_bucket_hours()
                                 ? request.bucket_hours()
                                 : store_width.value_or(kDefaultBucket).count();
  const std::int64_t max_bytes = request.has_max_bytes() ? request.max_bytes() : kDefaultMaxBytes;
  LEVEE_TRY(check_range("bucket_hours", width, 1, messages::kMaxBucketWidth.count()));
  if (max_bytes < 1) {
    return invalid("max_bytes must be at least 1, got {}", max_bytes);
  }

  SurveyState survey;
  v1::PartitionSurvey& found = *survey.state_.mutable_found();
  found.set_bucket_hours(width);
  found.set_max_bytes(max_bytes);
  if (store_width) {
    found.set_store_bucket_hours(store_width->count());
  }
  for (const std::uint64_t bound : kSizeBounds) {
    found.add_sizes()->set_under_bytes(bound);
  }
  found.add_sizes();

  if (request.has_channel()) {
    LEVEE_TRY(check_name("channel", request.channel()));
    survey.state_.set_one_channel(true);
    survey.start_channel(request.channel());
  }
  return survey;
}

Result<SurveyState> SurveyState::resume(const std::string& cursor) {
  SurveyState survey;
  std::string bytes;
  if (!absl::WebSafeBase64Unescape(cursor, &bytes) || !survey.state_.ParseFromString(bytes) ||
      !is_valid(survey.state_)) {
    return invalid("cursor must be the one that the last reply gave, got {}", quote(cursor));
  }
  return survey;
}

v1::PartitionSurvey SurveyState::partial_result() const {
  v1::PartitionSurvey found = state_.found();
  found.set_cursor(absl::WebSafeBase64Escape(state_.SerializeAsString()));
  return found;
}

std::optional<messages::MessageId> SurveyState::next_id() const {
  return state_.has_next_id() ? std::optional(messages::MessageId{state_.next_id()}) : std::nullopt;
}

void SurveyState::start_channel(std::string name) {
  state_.set_channel(std::move(name));
  state_.set_next_id(number(messages::kBeforeAll));
}

void SurveyState::add(const messages::RowSlice& slice) {
  for (const messages::Row& row : slice.rows) {
    add(row);
  }

  if (slice.stopped_at) {
    state_.set_next_id(number(successor(*slice.stopped_at)));
    return;
  }

  if (state_.has_open()) {
    state_.mutable_found()->set_channels(state_.found().channels() + 1);
  }
  close_partition();
  state_.clear_next_id();
}

void SurveyState::add(const messages::Row& row) {
  const Time time = time_of(row.message.id);
  const Time start = bucket_start(time);
  if (Time(std::chrono::seconds(state_.open().start().seconds())) != start) {
    close_partition();
  }

  v1::Partition& open = *state_.mutable_open();
  if (open.rows() == 0) {
    open.set_channel_id(state_.channel());
    wire::set_time(*open.mutable_start(), start);
    wire::set_time(*open.mutable_first(), time);
  }
  wire::set_time(*open.mutable_last(), time);

  const std::uint64_t bytes = stored_bytes(row.message);
  open.set_rows(open.rows() + 1);
  open.set_bytes(open.bytes() + bytes);

  v1::PartitionSurvey& found = *state_.mutable_found();
  found.set_rows(found.rows() + 1);
  found.set_bytes(found.bytes() + bytes);
}

void SurveyState::close_partition() {
  if (!state_.has_open()) {
    return;
  }
  const std::unique_ptr<v1::Partition> closed(state_.release_open());
  v1::PartitionSurvey& found = *state_.mutable_found();
  found.set_partitions(found.partitions() + 1);

  const auto* bound = std::ranges::upper_bound(kSizeBounds, closed->bytes());
  v1::PartitionSurvey::SizeClass& size = *found.mutable_sizes(bound - kSizeBounds.begin());
  size.set_partitions(size.partitions() + 1);

  if (closed->bytes() > found.max_bytes()) {
    found.set_too_wide(found.too_wide() + 1);
    closed->set_suggested_bucket_hours(narrower_hours(*closed, found.max_bytes()));
  }

  auto& largest = *found.mutable_largest();
  largest.Add(std::move(*closed));
  for (int index = largest.size() - 1;
       index > 0 && largest[index].bytes() > largest[index - 1].bytes(); --index) {
    largest.SwapElements(index, index - 1);
  }
  if (largest.size() > kLargestShown) {
    largest.RemoveLast();
  }
}

// Buckets are counted from the start of 2015, in both directions.
Time SurveyState::bucket_start(Time time) const {
  const Duration width = hours(state_.found().bucket_hours());
  const Duration into = (time - from_unix_ms(messages::kEpochUnixMs)) % width;
  return time - (into < Duration(0) ? into + width : into);
}

}  // namespace levee::partitions
