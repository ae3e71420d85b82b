#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace levee {

// A varint has seven bits in each byte, lowest first. Every byte but the last has this bit too.
inline constexpr std::uint8_t kVarintContinues = 0x80;

// Builds keys and values. Keys made of `byte`, `name`, `ascending` and `descending` sort, byte by
// byte, as their parts do.
class ByteWriter {
 public:
  ByteWriter() = default;
  explicit ByteWriter(std::size_t expected_bytes) { bytes_.reserve(expected_bytes); }

  ByteWriter& byte(std::uint8_t value) {
    bytes_.push_back(static_cast<char>(value));
    return *this;
  }

  // Text that holds no zero byte, and then a zero byte.
  ByteWriter& name(std::string_view text);

  // Eight bytes.
  ByteWriter& ascending(std::int64_t value);
  ByteWriter& descending(std::int64_t value) { return ascending(~value); }

  // One to ten bytes: the nearer the value is to zero, the fewer. These don't sort in order.
  ByteWriter& varint(std::uint64_t value) {
    return value < kVarintContinues ? byte(value) : long_varint(value);
  }
  ByteWriter& signed_varint(std::int64_t value);

  // Any bytes, after their length. These don't sort in order.
  ByteWriter& sized(std::string_view bytes) { return varint(bytes.size()).raw(bytes); }
  ByteWriter& raw(std::string_view bytes);

  std::string_view view() const { return bytes_; }
  std::string take() { return std::move(bytes_); }
  void clear() { bytes_.clear(); }

 private:
  ByteWriter& long_varint(std::uint64_t value);

  std::string bytes_;
};

// Reads what a ByteWriter wrote. Past the end it gives zeros and empty text, and `ok` turns false,
// so a decoder checks once, when it has finished.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::uint8_t byte() {
    const std::string_view bytes = raw(1);
    return bytes.empty() ? 0 : bytes[0];
  }

  std::uint64_t varint() {
    const std::uint8_t first = byte();
    return first < kVarintContinues ? first : long_varint(first);
  }

  std::string_view raw(std::size_t size) {
    if (size > rest_.size()) {
      ok_ = false;
      rest_ = {};
      return {};
    }
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view name();
  std::int64_t ascending();
  std::int64_t descending() { return ~ascending(); }
  std::int64_t signed_varint();
  std::string_view sized() { return raw(varint()); }
  std::string_view rest() { return raw(rest_.size()); }

  // For a decoder that finds a value impossible.
  void reject() { ok_ = false; }

  bool ok() const { return ok_; }
  bool at_end() const { return rest_.empty(); }

 private:
  std::uint64_t long_varint(std::uint8_t first);

  std::string_view rest_;
  bool ok_ = true;
};

// The first key after all that start with `prefix`, which must hold a byte other than 0xff.
std::string prefix_end(std::string_view prefix);

}  // namespace levee
