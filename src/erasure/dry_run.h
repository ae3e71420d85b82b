#pragma once

#include <string>
#include <vector>

#include "levee/v1/erasure_notes.pb.h"
#include "messages/service.h"

namespace levee::erasure {

// Counts the messages that can be read now, and that a change of a retention rule would delete.
// Clearing a channel's rule may delete some too, since its account's then applies. Any node can run
// it, and any other can go on from its state.
class DryRun {
 public:
  // A blank `state` begins the count. Its channel must be one of the change's scope.
  DryRun(messages::Service& messages, messages::SetRetention change, Time now,
         v1::DryRunState state);

  // Reads a bounded amount. Call it once. Returns whether the count is complete.
  Task<Result<bool>> advance();

  const v1::DryRunState& state() const { return state_; }

 private:
  Task<Result<bool>> count_rest_of_channel();
  void count(const std::vector<messages::Row>& rows);
  messages::MessageId expired_after_change(const std::string& channel) const;

  messages::Service& messages_;
  const messages::SetRetention change_;
  const Time now_;
  v1::DryRunState state_;

  messages::PoliciesPtr policies_;
  std::size_t reads_ = 0;
  std::size_t bytes_read_ = 0;
};

}  // namespace levee::erasure
