#pragma once

#include "api/dispatcher.h"
#include "levee/v1/live.pb.h"
#include "live/relay.h"
#include "messages/cursor_check.h"

namespace levee::api {

// The operations of live.proto and live_peers.proto, and those that follow one channel's feed.
class LiveHandlers {
 public:
  LiveHandlers(Dispatcher& dispatcher, live::Hub& hub, live::Relay& relay);

 private:
  Task<Result<>> stream_events(const v1::StreamEventsRequest& request, const Call& call,
                               Stream& stream);
  Task<Result<v1::SendSignalResponse>> send_signal(const v1::SendSignalRequest& request,
                                                   const Call& call);
  Task<Result<Reply>> list_changes(const v1::ListChangesRequest& request, const Call& call);
  Task<Result<>> watch_changes(const v1::WatchChangesRequest& request, const Call& call,
                               Stream& stream);

  Task<Result<v1::AttachTopicResponse>> attach(const v1::AttachTopicRequest& request,
                                               const Call& call);
  Task<Result<v1::PullEventsResponse>> pull(const v1::PullEventsRequest& request, const Call& call);
  Task<Result<v1::ReadEventsResponse>> read(const v1::ReadEventsRequest& request, const Call& call);

  live::Hub& hub_;
  live::Relay& relay_;
  const messages::CursorCheck cursors_;
};

}  // namespace levee::api
