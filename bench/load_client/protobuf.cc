#include "protobuf.h"

#include <cstdint>
#include <cstring>

#include <arpa/inet.h>

#include "protocol.h"

namespace levee::bench {
namespace {

constexpr std::size_t kGrpcPrefixBytes = 5;  // A flag for compression, and a big-endian length.

constexpr int kWireTypeBits = 3;
constexpr std::uint64_t kVarint = 0;
constexpr std::uint64_t kLengthDelimited = 2;

constexpr int kVarintBits = 7;
constexpr std::uint64_t kMoreFollows = 1 << kVarintBits;

std::uint64_t take_varint(std::string_view& input) {
  std::uint64_t value = 0;
  for (int shift = 0;; shift += kVarintBits) {
    expect_reply(!input.empty() && shift < 64, "a broken varint");
    const auto byte = static_cast<unsigned char>(input.front());
    input.remove_prefix(1);

    value |= (byte % kMoreFollows) << shift;
    if (byte < kMoreFollows) {
      return value;
    }
  }
}

std::string encode_varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= kMoreFollows; value >>= kVarintBits) {
    bytes += static_cast<char>(value | kMoreFollows);
  }
  return bytes + static_cast<char>(value);
}

std::uint64_t tag_of(std::uint64_t number) {
  return number << kWireTypeBits | kLengthDelimited;
}

}  // namespace

std::optional<std::string_view> take_grpc_message(std::string_view& stream) {
  if (stream.size() < kGrpcPrefixBytes) {
    return std::nullopt;
  }

  std::uint32_t length = 0;
  std::memcpy(&length, &stream[1], sizeof(length));
  const std::string_view message = stream.substr(kGrpcPrefixBytes, ntohl(length));
  if (message.size() < ntohl(length)) {
    return std::nullopt;
  }

  stream.remove_prefix(kGrpcPrefixBytes + message.size());
  return message;
}

std::string with_grpc_prefix(std::string_view message) {
  std::string framed(kGrpcPrefixBytes, '\0');
  const std::uint32_t length = htonl(message.size());
  std::memcpy(&framed[1], &length, sizeof(length));
  return framed.append(message);
}

std::vector<std::string_view> field_values(std::string_view message, int number) {
  std::vector<std::string_view> values;
  while (!message.empty()) {
    const std::uint64_t tag = take_varint(message);
    const std::uint64_t wire_type = tag % (1 << kWireTypeBits);
    const std::uint64_t length = take_varint(message);
    if (wire_type == kVarint) {
      continue;
    }

    expect_reply(wire_type == kLengthDelimited && length <= message.size(), "a broken field");
    if (tag == tag_of(number)) {
      values.push_back(message.substr(0, length));
    }
    message.remove_prefix(length);
  }
  return values;
}

std::string encode_field(int number, std::string_view value) {
  return (encode_varint(tag_of(number)) + encode_varint(value.size())).append(value);
}

}  // namespace levee::bench
