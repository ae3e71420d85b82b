#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace levee {

// Builds keys and values. Keys made of `byte`, `name`, `ascending` and `descending` sort, byte by
// byte, as their parts do.
class ByteWriter {
 public:
  ByteWriter() = default;
  explicit ByteWriter(std::size_t expected_bytes) { bytes_.reserve(expected_bytes); }

  ByteWriter& byte(std::uint8_t value);

  // Text that holds no zero byte, and then a zero byte.
  ByteWriter& name(std::string_view text);

  // Eight bytes.
  ByteWriter& ascending(std::int64_t value);
  ByteWriter& descending(std::int64_t value) { return ascending(~value); }

  // One to ten bytes: the nearer the value is to zero, the fewer. These don't sort in order.
  ByteWriter& varint(std::uint64_t value);
  ByteWriter& signed_varint(std::int64_t value);

  // Any bytes, after their length. These don't sort in order.
  ByteWriter& sized(std::string_view bytes) { return varint(bytes.size()).raw(bytes); }
  ByteWriter& raw(std::string_view bytes);

  std::string_view view() const { return bytes_; }
  std::string take() { return std::move(bytes_); }
  void clear() { bytes_.clear(); }

 private:
  std::string bytes_;
};

// Reads what a ByteWriter wrote. Past the end it gives zeros and empty text, and `ok` turns false,
// so a decoder checks once, when it has finished.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::uint8_t byte();
  std::string_view name();
  std::int64_t ascending();
  std::int64_t descending() { return ~ascending(); }
  std::uint64_t varint();
  std::int64_t signed_varint();
  std::string_view sized() { return raw(varint()); }
  std::string_view raw(std::size_t size);
  std::string_view rest() { return raw(rest_.size()); }

  // For a decoder that finds a value impossible.
  void reject() { ok_ = false; }

  bool ok() const { return ok_; }
  bool at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

// The first key after all that start with `prefix`, which must hold a byte other than 0xff.
std::string prefix_end(std::string_view prefix);

}  // namespace levee
