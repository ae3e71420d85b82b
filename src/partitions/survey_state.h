#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "levee/v1/partitions.pb.h"
#include "messages/store.h"

namespace levee::partitions {

// The running totals of a survey. It adds up rows into partitions, one channel at a time and oldest
// first. It reads nothing itself, and its whole state fits into a cursor.
class SurveyState {
 public:
  static Result<SurveyState> begin(const v1::SurveyPartitionsRequest& request,
                                   std::optional<std::chrono::hours> store_width);
  static Result<SurveyState> resume(const std::string& cursor);

  // The channel that is being read, or was read last. Empty before the first.
  const std::string& channel() const { return state_.channel(); }
  bool covers_one_channel() const { return state_.one_channel(); }

  // The ID from which that channel continues, or nothing if it has been read to its end.
  std::optional<messages::MessageId> next_id() const;

  void start_channel(std::string name);

  // Adds the channel's next rows, which start at `next_id`.
  void add(const messages::RowSlice& slice);

  v1::PartitionSurvey final_result() const { return state_.found(); }
  v1::PartitionSurvey partial_result() const;

 private:
  void add(const messages::Row& row);
  void close_partition();
  Time bucket_start(Time time) const;

  v1::PartitionSurveyState state_;
};

}  // namespace levee::partitions
