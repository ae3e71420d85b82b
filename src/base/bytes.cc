#include "base/bytes.h"

#include <array>

#include <boost/endian/conversion.hpp>

#include "base/result.h"

namespace levee {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
constexpr std::uint8_t kMoreFollows = 0x80;
constexpr int kVarintBits = 7;

}  // namespace

ByteWriter& ByteWriter::byte(std::uint8_t value) {
  bytes_.push_back(static_cast<char>(value));
  return *this;
}

ByteWriter& ByteWriter::name(std::string_view text) {
  return raw(text).byte(0);
}

ByteWriter& ByteWriter::ascending(std::int64_t value) {
  const std::uint64_t ordered = boost::endian::native_to_big(value ^ kSignBit);
  const auto bytes = std::bit_cast<std::array<char, sizeof(ordered)>>(ordered);
  return raw({bytes.data(), bytes.size()});
}

ByteWriter& ByteWriter::varint(std::uint64_t value) {
  for (; value >= kMoreFollows; value >>= kVarintBits) {
    byte(value | kMoreFollows);
  }
  return byte(value);
}

ByteWriter& ByteWriter::signed_varint(std::int64_t value) {
  return varint((static_cast<std::uint64_t>(value) << 1) ^ (value >> 63));
}

ByteWriter& ByteWriter::raw(std::string_view bytes) {
  bytes_.append(bytes);
  return *this;
}

std::uint8_t ByteReader::byte() {
  const std::string_view bytes = raw(1);
  return bytes.empty() ? 0 : bytes[0];
}

std::string_view ByteReader::name() {
  const std::string_view text = raw(rest_.find('\0'));
  byte();
  return text;
}

std::int64_t ByteReader::ascending() {
  const std::string_view bytes = raw(sizeof(std::int64_t));
  if (bytes.empty()) {
    return 0;
  }
  const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
  return static_cast<std::int64_t>(boost::endian::load_big_u64(start) ^ kSignBit);
}

std::uint64_t ByteReader::varint() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += kVarintBits) {
    const std::uint64_t part = byte();
    value |= (part % kMoreFollows) << shift;
    if (part < kMoreFollows) {
      return value;
    }
  }
  ok_ = false;
  return 0;
}

std::int64_t ByteReader::signed_varint() {
  const std::uint64_t folded = varint();
  return static_cast<std::int64_t>((folded >> 1) ^ -(folded & 1));
}

std::string_view ByteReader::raw(std::size_t size) {
  if (size > rest_.size()) {
    ok_ = false;
    rest_ = {};
    return {};
  }
  const std::string_view bytes = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return bytes;
}

std::string prefix_end(std::string_view prefix) {
  const std::size_t last = prefix.find_last_not_of('\xff');
  LEVEE_CHECK(last != std::string_view::npos);

  std::string end(prefix.substr(0, last + 1));
  end.back() = static_cast<char>(end.back() + 1);
  return end;
}

}  // namespace levee
