#pragma once

#include "activity/monitor.h"
#include "api/dispatcher.h"
#include "levee/v1/activity.pb.h"

namespace levee::api {

// The operation of activity.proto. The dispatcher must also have the operations of accounts.proto.
class ActivityHandlers {
 public:
  ActivityHandlers(Dispatcher& dispatcher, const activity::Monitor& monitor,
                   std::function<int()> node_id);

 private:
  Task<Result<v1::GetActivityResponse>> get(const v1::GetActivityRequest& request,
                                            const Call& call);
  v1::GetActivityResponse own_activity(std::size_t samples) const;
  Task<> add_backlog(v1::HotAccount& hot);

  Dispatcher& dispatcher_;
  const activity::Monitor& monitor_;
  const std::function<int()> node_id_;
};

}  // namespace levee::api
