#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <type_traits>

#include "api/call.h"
#include "api/named_fields.h"
#include "base/clock.h"
#include "base/metrics.h"
#include "base/offload.h"

namespace levee::activity {
class Tracker;
}

namespace levee::cluster {
class Forwarder;
}

namespace levee::api {

// A method of the API, with its handler.
struct Operation {
  using Handler = std::function<Task<Result<Reply>>(const wire::Proto&, const Call&)>;
  using StreamHandler = std::function<Task<Result<>>(const wire::Proto&, const Call&, Stream&)>;

  std::unique_ptr<wire::Proto> new_request() const {
    return std::unique_ptr<wire::Proto>(prototype.New());
  }

  // Needs a `channel_field`. A generated message holds its strings as they are, so reflection needs
  // no scratch space.
  const std::string& channel_of(const wire::Proto& request) const {
    return request.GetReflection()->GetStringReference(request, channel_field, nullptr);
  }

  const wire::Method& method;
  const v1::OperationOptions& options;
  const wire::Proto& prototype;
  NamedFields names;
  const wire::Field* channel_field;  // Null unless the operation is about one channel.
  bool is_for_queue;                 // Its service has the option `uses_job_queue`.
  bool is_peer_call;                 // It carries a request from another server of the queue.
  Histogram& seconds;
  Counter* pages_served = nullptr;  // Only for page reads. Forwarded calls don't count.

  // Exactly one is set.
  Handler handler;
  StreamHandler stream_handler;
};

// The entry point of every operation. The frontends and the in-process client decode a request and
// pass it here. The dispatcher validates it, checks an end user's memberships, forwards it to
// another node or calls its handler, and records its metrics.
//
// Add the handlers before serving. After that, any loop may call it.
class Dispatcher {
 public:
  Dispatcher(Clock& clock, Metrics& metrics, activity::Tracker& tracker)
      : clock_(clock), metrics_(metrics), tracker_(tracker) {}

  // The request's type identifies the method. A handler that does its own encoding returns a Reply.
  template <class Owner, class Request, class Response>
  void add(Owner& owner, Task<Result<Response>> (Owner::*handler)(const Request&, const Call&)) {
    declare(Request::default_instance()).handler = [&owner, handler](const wire::Proto& request,
                                                                     const Call& call) {
      return encoded((owner.*handler)(static_cast<const Request&>(request), call), call.encoding);
    };
  }

  template <class Owner, class Request>
  void add(Owner& owner, Task<Result<>> (Owner::*handler)(const Request&, const Call&, Stream&)) {
    declare(Request::default_instance()).stream_handler =
        [&owner, handler](const wire::Proto& request, const Call& call, Stream& stream) {
          return (owner.*handler)(static_cast<const Request&>(request), call, stream);
        };
  }

  // Marks the operation that was added last as one that reads a page.
  void count_as_page_reads() {
    operations_.back().pages_served =
        &metrics_.counter("levee_message_reads_total", "Page reads served.");
  }

  // Adds metrics that are worked out anew for each scrape, to a registry of that scrape's own.
  using Collector = std::function<Task<>(Metrics& scrape)>;
  void add_collector(Collector collector) { collectors_.push_back(std::move(collector)); }
  const std::vector<Collector>& collectors() const { return collectors_; }

  // From now on, in a ring, a request about a channel goes to that channel's owner, and a request
  // about jobs goes to the node that holds the queue.
  void forward_through(cluster::Forwarder& forwarder) { forwarder_ = &forwarder; }

  // Null outside a ring. A batch spans channels, so its handler forwards the parts itself.
  cluster::Forwarder* forwarder() const;

  // For handlers that record activity which the request alone doesn't show, such as a lease's
  // accounts.
  activity::Tracker& tracker() const { return tracker_; }

  const std::deque<Operation>& operations() const { return operations_; }

  // Null if this node has no operation that takes such a request.
  const Operation* operation_for(const wire::Proto& request) const;

  // The arguments must outlive the task, which runs to its end even if the client has gone.
  Task<Result<Reply>> call(const Operation& operation, const wire::Proto& request,
                           const Call& call);
  Task<Result<>> stream(const Operation& operation, const wire::Proto& request, const Call& call,
                        Stream& stream);

  // Fails with kPermissionDenied unless the user is a member. In a ring it asks the channel's
  // owner. The arguments must outlive the task.
  Task<Result<>> check_member(std::string_view channel, std::string_view user);

  // Counts a failure. The frontends call it for requests that never get as far as `call`.
  void count_failure(const Operation& operation, const Error& error);

  // Counts a failure in the activity of the request's channel, if it has one.
  void track_failure(const Operation& operation, const wire::Proto& request);

 private:
  Operation& declare(const wire::Proto& prototype);
  void report_failure(const Operation& operation, const Error& error);
  void track_activity(const Operation& operation, const wire::Proto& request, bool succeeded,
                      Duration taken);
  Task<Result<>> check_memberships(const Operation& operation, const wire::Proto& request,
                                   const Principal& principal);
  Task<Result<Reply>> route(const Operation& operation, const wire::Proto& request,
                            const Call& call);
  Task<Result<Reply>> call_in_ring(const Operation& operation, const wire::Proto& request,
                                   const Call& call);
  Task<Result<Reply>> long_poll_locally(const Operation& operation, const wire::Proto& request,
                                        const Call& call);

  template <class Response>
  static Task<Result<Reply>> encoded(Task<Result<Response>> handling, Encoding encoding) {
    Response response = LEVEE_CO_TRY(co_await std::move(handling));
    const std::size_t bytes = response.ByteSizeLong();
    if (bytes <= kMaxBytesOnLoop) {
      co_return encode(response, encoding);
    }
    co_return co_await offload(bytes,
                               [&] { return encode(Response(std::move(response)), encoding); });
  }
  static Task<Result<Reply>> encoded(Task<Result<Reply>> handling, Encoding /*encoding*/) {
    return handling;
  }

  Clock& clock_;
  Metrics& metrics_;
  activity::Tracker& tracker_;
  cluster::Forwarder* forwarder_ = nullptr;
  std::deque<Operation> operations_;
  std::vector<Collector> collectors_;
};

}  // namespace levee::api
