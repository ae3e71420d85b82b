// Reads and writes protobuf's strings and nested messages in place, so that large replies cost the
// client next to nothing.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace levee::bench {

// Removes the first message, with its gRPC prefix, from `stream`. Absent unless it is all there.
std::optional<std::string_view> take_grpc_message(std::string_view& stream);
std::string with_grpc_prefix(std::string_view message);

// Every value of a field that holds strings or messages.
std::vector<std::string_view> field_values(std::string_view message, int number);
std::string encode_field(int number, std::string_view value);

}  // namespace levee::bench
