#include <set>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/request/channels.h"
#include "cli/request/target.h"
#include "wire/message_requests.h"

namespace levee::cli {
namespace {

// The API deletes an unknown message without complaint. A token that may not read passes.
Result<> require_message(client::Client& client, const std::string& channel, std::int64_t id) {
  v1::GetMessageRequest request;
  request.set_channel_id(channel);
  request.set_id(id);

  const Result<v1::Message> found = client.call<v1::Message>(request);
  if (found || found.error().code == Code::kPermissionDenied) {
    return {};
  }
  if (found.error().code == Code::kNotFound) {
    LEVEE_TRY(require_channel(client, channel, ""));
  }
  return fail(found.error().code, "{}; nothing was deleted", found.error().message);
}

struct DeleteOptions {
  Flags flags() {
    return Flags{
               required("CHANNEL", &channel, "The channel that has the messages"),
               required("ID", &ids, "A message's ID; after -- if it is negative"),
           } +
           target.flags();
  }

  Result<> run() const {
    LEVEE_TRY(check_name("CHANNEL", channel));
    const std::set<std::int64_t> numbers = LEVEE_TRY(parse_ids());

    v1::BulkDeleteMessagesRequest request;
    request.set_channel_id(channel);
    const auto client = LEVEE_TRY(target.connect());
    for (const std::int64_t id : numbers) {
      LEVEE_TRY(require_message(*client, channel, id));
      request.add_ids(id);
    }

    LEVEE_TRY(client->call<v1::BulkDeleteMessagesResponse>(request));
    fmt::print(fmt::runtime(target.json ? "{{\"deleted\":{}}}\n" : "{} deleted\n"), numbers.size());
    return {};
  }

  Result<std::set<std::int64_t>> parse_ids() const {
    LEVEE_TRY(check_range("the number of IDs", std::ssize(ids), 1, wire::kMaxBatchItems));

    std::set<std::int64_t> numbers;
    for (const std::string& id : ids) {
      const std::optional<std::int64_t> number = parse_number<std::int64_t>(id);
      if (!number) {
        return invalid("ID must be the number of a message, got {}", quote(id));
      }
      numbers.insert(*number);
    }
    return numbers;
  }

  Target target;
  std::string channel;
  std::vector<std::string> ids;
};

}  // namespace

Command delete_command() {
  return make_command<DeleteOptions>("delete", "Delete messages by their IDs");
}

}  // namespace levee::cli
