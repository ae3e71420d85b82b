#include "base/bytes.h"

#include <array>

#include <boost/endian/conversion.hpp>

#include "base/result.h"

namespace levee {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
constexpr int kVarintBits = 7;

}  // namespace

ByteWriter& ByteWriter::name(std::string_view text) {
  return raw(text).byte(0);
}

ByteWriter& ByteWriter::ascending(std::int64_t value) {
  const std::uint64_t ordered = boost::endian::native_to_big(value ^ kSignBit);
  const auto bytes = std::bit_cast<std::array<char, sizeof(ordered)>>(ordered);
  return raw({bytes.data(), bytes.size()});
}

ByteWriter& ByteWriter::long_varint(std::uint64_t value) {
  for (; value >= kVarintContinues; value >>= kVarintBits) {
    byte(value | kVarintContinues);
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

std::uint64_t ByteReader::long_varint(std::uint8_t first) {
  std::uint64_t value = first % kVarintContinues;
  for (int shift = kVarintBits; shift < 64; shift += kVarintBits) {
    const std::uint64_t part = byte();
    value |= (part % kVarintContinues) << shift;
    if (part < kVarintContinues) {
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

std::string prefix_end(std::string_view prefix) {
  const std::size_t last = prefix.find_last_not_of('\xff');
  LEVEE_CHECK(last != std::string_view::npos);

  std::string end(prefix.substr(0, last + 1));
  end.back() = static_cast<char>(end.back() + 1);
  return end;
}

}  // namespace levee
