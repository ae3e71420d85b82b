#include "live/link.h"

namespace levee::live {
namespace {

constexpr int kMaxDetachmentsInPull = 1000;

}  // namespace

Task<Result<Version>> Link::attach(std::string topic) {
  v1::AttachTopicRequest request;
  request.set_session(session_);
  request.set_topic(std::move(topic));
  request.set_serial(++serial_);

  const auto reply =
      LEVEE_CO_TRY(co_await network_.call<v1::AttachTopicResponse>(node_, request, stop_));
  co_return Version{reply.position()};
}

void Link::detach(std::string topic) {
  v1::PullEventsRequest::Detachment& detachment = detachments_.emplace_back();
  detachment.set_topic(std::move(topic));
  detachment.set_serial(serial_);
}

Task<> Link::pull(OnEvents on_events) {
  for (std::int64_t pulls = 0; !stop_.stop_requested(); ++pulls) {
    v1::PullEventsRequest request;
    request.set_session(session_);
    request.set_pulls(pulls);
    while (!detachments_.empty() && request.detachments_size() < kMaxDetachmentsInPull) {
      *request.add_detachments() = std::move(detachments_.front());
      detachments_.pop_front();
    }

    auto reply = co_await network_.call<v1::PullEventsResponse>(node_, request, stop_);
    if (!reply) {
      break;
    }

    for (v1::PullEventsResponse::TopicEvents& part : *reply->mutable_topics()) {
      std::vector<Event> events;
      events.reserve(part.events_size());
      for (v1::EncodedEvent& event : *part.mutable_events()) {
        events.push_back(from_peer_event(std::move(event)));
      }
      on_events(part.topic(), std::move(events));
    }
    watermark_ = Version{reply->watermark()};
  }
}

}  // namespace levee::live
