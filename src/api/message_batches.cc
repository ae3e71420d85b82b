#include "api/message_batches.h"

#include <map>

#include "wire/json_reader.h"
#include "wire/message_replies.h"
#include "wire/message_requests.h"

namespace levee::api {
namespace {

// What differs between the two kinds of batch.
struct Sends {
  using Request = v1::SendMessagesRequest;
  using Response = v1::SendMessagesResponse;
  using Item = messages::Write;
  static constexpr int kMaxItems = wire::kMaxBatchItems;

  static Result<messages::Send> item(const Request& request, int index) {
    return wire::to_send(request.messages(index));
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
    return import;
  }

  static auto write(messages::Service& service, std::string_view channel, std::vector<Item> items) {
    return service.import(channel, std::move(items));
  }

  static void report(Response::Entry& entry, std::string_view /*channel*/,
                     messages::ImportOutcome outcome) {
    switch (outcome) {
      case messages::ImportOutcome::kAdded:
        return entry.set_outcome(Response::OUTCOME_ADDED);
      case messages::ImportOutcome::kAlreadyThere:
        return entry.set_outcome(Response::OUTCOME_ALREADY_THERE);
      case messages::ImportOutcome::kDeleted:
        return entry.set_outcome(Response::OUTCOME_DELETED);
    }
  }
};

// One channel's items, and where each stands in the batch.
template <class Kind>
struct Part {
  std::vector<typename Kind::Item> items;
  std::vector<int> places;
};

template <class Kind>
Result<std::map<std::string_view, Part<Kind>>> split_by_channel(
    const typename Kind::Request& request) {
  LEVEE_TRY(check_range("the number of messages", request.messages_size(), 0, Kind::kMaxItems));

  std::map<std::string_view, Part<Kind>> parts;
  for (int index = 0; index < request.messages_size(); ++index) {
    auto item = Kind::item(request, index);
    if (!item) {
      return invalid("messages[{}]: {}", index, item.error().message);
    }

    Part<Kind>& part = parts[request.messages(index).channel_id()];
    part.items.emplace_back(std::move(*item));
    part.places.push_back(index);
  }
  return parts;
}

template <class Kind>
Task<> write_part(messages::Service& service, std::string_view channel, Part<Kind> part,
                  typename Kind::Response& response) {
  auto results = co_await Kind::write(service, channel, std::move(part.items));

  for (std::size_t index = 0; index < part.places.size(); ++index) {
    auto& entry = *response.mutable_messages(part.places[index]);
    if (!results) {
      wire::set_error(*entry.mutable_error(), results.error());
    } else if (auto& result = (*results)[index]; !result) {
      wire::set_error(*entry.mutable_error(), result.error());
    } else {
      Kind::report(entry, channel, std::move(*result));
    }
  }
}

template <class Kind>
Task<Result<typename Kind::Response>> write_batch(messages::Service& service,
                                                  const typename Kind::Request& request) {
  auto parts = LEVEE_CO_TRY(split_by_channel<Kind>(request));

  typename Kind::Response response;
  while (response.messages_size() < request.messages_size()) {
    response.add_messages();
  }

  std::vector<Task<>> writes;
  writes.reserve(parts.size());
  for (auto& [channel, part] : parts) {
    writes.push_back(write_part(service, channel, std::move(part), response));
  }
  co_await run_all(std::move(writes));
  co_return response;
}

}  // namespace

MessageBatches::MessageBatches(Dispatcher& dispatcher, messages::Service& service)
    : service_(service) {
  dispatcher.add(*this, &MessageBatches::send);
  dispatcher.add(*this, &MessageBatches::import);
}

Task<Result<v1::SendMessagesResponse>> MessageBatches::send(const v1::SendMessagesRequest& request,
                                                            const Call& /*call*/) {
  return write_batch<Sends>(service_, request);
}

Task<Result<v1::ImportMessagesResponse>> MessageBatches::import(
    const v1::ImportMessagesRequest& request, const Call& /*call*/) {
  return write_batch<Imports>(service_, request);
}

}  // namespace levee::api
