#include "archive/writing/import_calls.h"

namespace levee::archive {
namespace {

using messages::ImportOutcome;
using messages::ImportResult;

// The reverse of `wire::to_import`.
void fill_line(v1::ImportedMessage& line, const std::string& channel, messages::Import import) {
  messages::Message& message = import.message;

  line.set_channel_id(channel);
  line.set_author_id(std::move(message.author_id));
  line.set_content(std::move(message.content));
  line.set_match_by_text(import.match_by_text);
  if (import.has_id) {
    line.set_id(number(message.id));
  } else {
    wire::set_time(*line.mutable_timestamp(), time_of(message.id));
  }

  if (message.version != message.id) {
    line.set_version(number(message.version));
  }
  if (message.edited_at) {
    wire::set_time(*line.mutable_edited_timestamp(), *message.edited_at);
  }
  if (message.reply_to) {
    line.set_reply_to(number(*message.reply_to));
  }
  if (!message.metadata.empty()) {
    line.set_metadata(std::move(message.metadata));
  }
  for (std::string& user : message.mentions) {
    line.add_mentions(std::move(user));
  }
}

v1::ImportMessagesRequest to_request(std::vector<client::ChannelImports> parts) {
  v1::ImportMessagesRequest request;
  for (auto& [channel, imports] : parts) {
    for (messages::Import& import : imports) {
      if (import.earlier_twins > 0) {
        request.mutable_earlier_twins()->Resize(request.messages_size(), 0);
        request.add_earlier_twins(import.earlier_twins);
      }
      request.set_dry_run(import.dry_run);
      fill_line(*request.add_messages(), channel, std::move(import));
    }
  }
  return request;
}

ImportResult to_import_result(const v1::ImportMessagesResponse::Entry& entry) {
  using Response = v1::ImportMessagesResponse;

  const auto with_outcome = [&](ImportOutcome outcome) {
    return messages::Imported{outcome, messages::MessageId{entry.id()}, entry.completed()};
  };
  switch (entry.outcome()) {
    case Response::OUTCOME_ADDED:
      return with_outcome(ImportOutcome::kAdded);
    case Response::OUTCOME_ALREADY_THERE:
      return with_outcome(ImportOutcome::kAlreadyThere);
    case Response::OUTCOME_DELETED:
      return with_outcome(ImportOutcome::kDeleted);
    default:
      return Failure(wire::to_error(entry.error()));
  }
}

Result<std::vector<ImportResult>> unless_store_failed(std::vector<ImportResult> results) {
  for (const ImportResult& result : results) {
    if (!result && result.error().code != Code::kInvalidArgument &&
        result.error().code != Code::kFailedPrecondition) {
      return Failure(result.error());
    }
  }
  return results;
}

}  // namespace

Result<std::vector<ImportResult>> send_batch(client::Client& client,
                                             const v1::ImportMessagesRequest& batch) {
  const auto response = LEVEE_TRY(client.call<v1::ImportMessagesResponse>(batch));

  std::vector<ImportResult> results;
  results.reserve(response.messages_size());
  std::ranges::transform(response.messages(), std::back_inserter(results), to_import_result);
  return unless_store_failed(std::move(results));
}

Result<std::vector<ImportResult>> send_parts(client::Client& client,
                                             std::vector<client::ChannelImports> parts) {
  if (auto* const in_process = dynamic_cast<client::InProcessClient*>(&client)) {
    return unless_store_failed(LEVEE_TRY(in_process->import(std::move(parts))));
  }
  return send_batch(client, to_request(std::move(parts)));
}

}  // namespace levee::archive
