#include "api/handlers/batch_replies.h"

namespace levee::api {
namespace {

constexpr std::size_t kMaxGrpcReplyBytes = 4 << 20;

// Works backwards from the last entry, so that the first errors keep their messages.
template <class Response>
void drop_error_messages(Response& response) {
  std::size_t bytes = response.ByteSizeLong();
  for (int index = response.messages_size() - 1; index >= 0 && bytes > kMaxGrpcReplyBytes;
       --index) {
    if (auto& entry = *response.mutable_messages(index); entry.has_error()) {
      bytes -= entry.error().message().size();
      entry.mutable_error()->clear_message();
    }
  }
}

}  // namespace

void fit_for_grpc(v1::SendMessagesResponse& response) {
  if (response.ByteSizeLong() <= kMaxGrpcReplyBytes) {
    return;
  }

  response.set_abridged(true);
  for (v1::SendMessagesResponse::Entry& entry : *response.mutable_messages()) {
    if (entry.has_message()) {
      entry.mutable_message()->clear_content();
      entry.mutable_message()->clear_metadata();
      entry.mutable_message()->clear_mentions();
      entry.mutable_message()->clear_reactions();
    }
  }
  drop_error_messages(response);
}

void fit_for_grpc(v1::ImportMessagesResponse& response) {
  drop_error_messages(response);
}

}  // namespace levee::api
