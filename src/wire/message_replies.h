#pragma once

#include <string>
#include <string_view>

#include "levee/v1/messages.pb.h"
#include "messages/feed/feed.h"
#include "messages/pages/page.h"

// From the service's results to the API's replies.
namespace levee::wire {

v1::Message to_proto(std::string_view channel, messages::Message message);
v1::Change to_proto(std::string_view channel, messages::Change change);

std::string to_cursor(messages::Snowflake id);

// The same as `to_json` of a v1::Message, but written directly.
std::string message_as_json(std::string_view channel, const messages::Message& message);

// A ListMessagesResponse in each encoding. The JSON is written directly: see field_encoders.h.
std::string page_as_protobuf(std::string_view channel, const messages::Page& page);
std::string page_as_json(std::string_view channel, const messages::Page& page);

}  // namespace levee::wire
