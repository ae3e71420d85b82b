#include "api/handlers/message_batch_handlers.h"

#include <map>

#include "api/handlers/batch_replies.h"
#include "base/offload.h"
#include "cluster/forwarder.h"
#include "wire/json_reader.h"
#include "wire/message_replies.h"
#include "wire/message_requests.h"

namespace levee::api {
namespace {

// How many of a batch's channels are written at once.
constexpr std::size_t kConcurrentParts = 1000;

// What differs between the two kinds of batch.
struct Sends {
  using Request = v1::SendMessagesRequest;
  using Response = v1::SendMessagesResponse;
  using Item = messages::Write;
  static constexpr int kMaxItems = wire::kMaxBatchItems;

  static Result<messages::Send> item(const Request& request, int index) {
    return wire::to_send(request.messages(index));
  }

  static void copy(const Request& from, int index, Request& to) {
    *to.add_messages() = from.messages(index);
  }

  static auto write(messages::Service& service, std::string_view channel, std::vector<Item> items) {
    return service.write(channel, std::move(items));
  }

  static void report(Response::Entry& entry, std::string_view channel, messages::Message sent) {
    *entry.mutable_message() = wire::to_proto(channel, std::move(sent));
  }
};

struct Imports {
  using Request = v1::ImportMessagesRequest;
  using Response = v1::ImportMessagesResponse;
  using Item = messages::Import;
  static constexpr int kMaxItems = wire::kMaxListItems;

  static Result<Item> item(const Request& request, int index) {
    Item import = LEVEE_TRY(wire::to_import(request.messages(index)));
    import.earlier_twins = index < request.earlier_twins_size() ? request.earlier_twins(index) : 0;
    import.dry_run = request.dry_run();
    return import;
  }

  static void copy(const Request& from, int index, Request& to) {
    *to.add_messages() = from.messages(index);
    to.set_dry_run(from.dry_run());
    if (index < from.earlier_twins_size()) {
      to.add_earlier_twins(from.earlier_twins(index));
    }
  }

  static auto write(messages::Service& service, std::string_view channel, std::vector<Item> items) {
    return service.import(channel, std::move(items));
  }

  static void report(Response::Entry& entry, std::string_view /*channel*/,
                     messages::Imported imported) {
    entry.set_id(number(imported.id));
    if (imported.is_completed) {
      entry.set_completed(true);
    }

    switch (imported.outcome) {
      case messages::ImportOutcome::kAdded:
        return entry.set_outcome(Response::OUTCOME_ADDED);
      case messages::ImportOutcome::kAlreadyThere:
        return entry.set_outcome(Response::OUTCOME_ALREADY_THERE);
      case messages::ImportOutcome::kDeleted:
        return entry.set_outcome(Response::OUTCOME_DELETED);
    }
  }
};

template <class Kind>
class Batch {
 public:
  using Request = Kind::Request;
  using Response = Kind::Response;

  // `forwarder` is null outside a ring.
  Batch(const Request& request, const Call& call, messages::Service& service,
        cluster::Forwarder* forwarder)
      : request_(request), call_(call), service_(service), forwarder_(forwarder) {}

  Task<Result<Response>> write() {
    const auto split = [this] { return split_by_channel(); };
    Parts parts = LEVEE_CO_TRY(co_await offload(call_.request_bytes, split));

    auto next = parts.begin();
    std::vector<Task<>> writers(std::min(parts.size(), kConcurrentParts));
    std::ranges::generate(writers, [&] { return write_parts(next, parts.end()); });
    co_await run_all(std::move(writers));

    // A node forwards each channel's part by itself, and tries a new owner only if the call fails.
    if (call_.is_forwarded && failure_) {
      co_return Failure(*failure_);
    }
    co_return std::move(response_);
  }

 private:
  // One channel's items, and the index of each in the batch.
  struct Part {
    std::vector<typename Kind::Item> items;
    std::vector<int> indexes;
  };

  using Parts = std::map<std::string_view, Part>;

  Result<Parts> split_by_channel() {
    LEVEE_TRY(check_range("the number of messages", request_.messages_size(), 0, Kind::kMaxItems));

    Parts parts;
    for (int index = 0; index < request_.messages_size(); ++index) {
      auto item = Kind::item(request_, index);
      if (!item) {
        return invalid("messages[{}]: {}", index, item.error().message);
      }

      Part& part = parts[request_.messages(index).channel_id()];
      part.items.emplace_back(std::move(*item));
      part.indexes.push_back(index);
      response_.add_messages();
    }
    return parts;
  }

  // Several of these run at once, and share `next`.
  Task<> write_parts(Parts::iterator& next, Parts::iterator end) {
    while (next != end) {
      auto& [channel, part] = *next++;
      co_await write_part(channel, std::move(part));
    }
  }

  Task<> write_part(std::string_view channel, Part part) {
    if (forwarder_ != nullptr && co_await forward_part(channel, part)) {
      co_return;
    }

    auto results = co_await Kind::write(service_, channel, std::move(part.items));
    if (!results) {
      if (!has_moved(channel, results.error()) || !co_await forward_part(channel, part)) {
        fail_part(part, results.error());
      }
      co_return;
    }

    Part unwritten;
    bool is_only_moved = true;
    for (std::size_t index = 0; index < part.indexes.size(); ++index) {
      auto& entry = *response_.mutable_messages(part.indexes[index]);
      if (auto& result = (*results)[index]) {
        Kind::report(entry, channel, std::move(*result));
      } else {
        wire::set_error(*entry.mutable_error(), result.error());
        unwritten.indexes.push_back(part.indexes[index]);
        is_only_moved = is_only_moved && has_moved(channel, result.error());
      }
    }

    // A large part takes several turns, and the channel may have moved between two of them.
    if (!unwritten.indexes.empty() && is_only_moved) {
      co_await forward_part(channel, unwritten);
    }
  }

  bool has_moved(std::string_view channel, const Error& error) const {
    return forwarder_ != nullptr && forwarder_->has_moved(channel, error);
  }

  // Returns false if this node owns the channel.
  Task<bool> forward_part(std::string_view channel, const Part& part) {
    if (forwarder_->view()->owns(channel)) {
      co_return false;
    }

    Request forwarded;
    for (const int index : part.indexes) {
      Kind::copy(request_, index, forwarded);
    }

    const auto answer = co_await forwarder_->forward(
        {.channel = channel, .message = forwarded, .was_forwarded = call_.is_forwarded});
    if (!answer) {
      co_return false;
    }

    Response reply;
    if (!*answer) {
      fail_part(part, answer->error());
    } else if (!reply.ParseFromString(***answer) ||
               reply.messages_size() != forwarded.messages_size()) {
      fail_part(part, {Code::kUnknown, "the owner's reply is malformed"});
    } else {
      for (int index = 0; index < reply.messages_size(); ++index) {
        response_.mutable_messages(part.indexes[index])->Swap(reply.mutable_messages(index));
      }
    }
    co_return true;
  }

  void fail_part(const Part& part, const Error& error) {
    if (std::ssize(part.indexes) == request_.messages_size()) {
      failure_ = error;
    }
    for (const int index : part.indexes) {
      wire::set_error(*response_.mutable_messages(index)->mutable_error(), error);
    }
  }

  const Request& request_;
  const Call& call_;
  messages::Service& service_;
  cluster::Forwarder* forwarder_;
  Response response_;
  std::optional<Error> failure_;  // Set if one error has failed every item.
};

template <class Kind>
Task<Result<typename Kind::Response>> write_batch(const typename Kind::Request& request,
                                                  const Call& call, messages::Service& service,
                                                  cluster::Forwarder* forwarder) {
  Batch<Kind> batch(request, call, service, forwarder);
  auto response = LEVEE_CO_TRY(co_await batch.write());

  // A forwarding node accepts a reply of any size, and shrinks it itself if its client needs that.
  if (call.encoding == Encoding::kProtobuf && !call.is_forwarded) {
    co_await offload(call.request_bytes, [&] { fit_for_grpc(response); });
  }
  co_return response;
}

}  // namespace

MessageBatchHandlers::MessageBatchHandlers(Dispatcher& dispatcher, messages::Service& service)
    : dispatcher_(dispatcher), service_(service) {
  dispatcher.add(*this, &MessageBatchHandlers::send);
  dispatcher.add(*this, &MessageBatchHandlers::import);
}

Task<Result<v1::SendMessagesResponse>> MessageBatchHandlers::send(
    const v1::SendMessagesRequest& request, const Call& call) {
  return write_batch<Sends>(request, call, service_, dispatcher_.forwarder());
}

Task<Result<v1::ImportMessagesResponse>> MessageBatchHandlers::import(
    const v1::ImportMessagesRequest& request, const Call& call) {
  return write_batch<Imports>(request, call, service_, dispatcher_.forwarder());
}

}  // namespace levee::api
