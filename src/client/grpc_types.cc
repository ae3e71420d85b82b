#include "client/grpc_types.h"

#include <array>

#include "base/bytes.h"
#include "base/text.h"

namespace levee::client {
namespace {

// In the order of Code.
constexpr std::array kStatusCodes = {
    grpc::INVALID_ARGUMENT,    grpc::UNAUTHENTICATED,    grpc::PERMISSION_DENIED, grpc::NOT_FOUND,
    grpc::FAILED_PRECONDITION, grpc::RESOURCE_EXHAUSTED, grpc::UNAVAILABLE,       grpc::UNKNOWN,
};

// Levee's errors carry details and gRPC's own don't, which tells an `unavailable` that wrote
// nothing from a connection that broke. By convention they are a google.rpc.Status: the code and
// the message.
std::string details_of(grpc::StatusCode code, std::string_view message) {
  constexpr std::uint8_t kCodeTag = 0x08;
  constexpr std::uint8_t kMessageTag = 0x12;
  return ByteWriter().byte(kCodeTag).varint(code).byte(kMessageTag).sized(message).take();
}

// A client turns a status of over 8 KiB into RESOURCE_EXHAUSTED, whatever its code was. The message
// is sent twice, and each byte may be escaped as three.
std::string shortened(const std::string& message) {
  constexpr std::size_t kMaxMessageBytes = 1536;
  if (message.size() <= kMaxMessageBytes) {
    return message;
  }

  // The cut may split a character.
  return printable(printable(message).substr(0, kMaxMessageBytes)) + "...";
}

}  // namespace

grpc::Status to_status(const Error& error) {
  const grpc::StatusCode code = kStatusCodes.at(std::to_underlying(error.code));
  const std::string message = shortened(error.message);
  return {code, message, details_of(code, message)};
}

std::optional<Error> answered_error(const grpc::Status& status) {
  const auto* found = std::ranges::find(kStatusCodes, status.error_code());
  if (found == kStatusCodes.end() || status.error_details().empty()) {
    return std::nullopt;
  }
  return Error{static_cast<Code>(found - kStatusCodes.begin()), status.error_message()};
}

grpc::ByteBuffer to_buffer(std::shared_ptr<const std::string> bytes) {
  using Owner = std::shared_ptr<const std::string>;

  auto* owner = new Owner(std::move(bytes));
  const grpc::Slice slice(
      const_cast<char*>((*owner)->data()), (*owner)->size(),
      [](void* held) { delete static_cast<Owner*>(held); }, owner);
  return {&slice, 1};
}

std::string to_bytes(const grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  LEVEE_CHECK(buffer.DumpToSingleSlice(&slice).ok());
  return {slice.begin(), slice.end()};
}

}  // namespace levee::client
