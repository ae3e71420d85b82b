#include "engines/cql/cells.h"

#include <array>
#include <bit>
#include <limits>

#include <boost/endian/conversion.hpp>

namespace levee::cql {
namespace {

constexpr std::int32_t kAbsentLength = -1;

template <class Number>
std::string big_endian(Number value) {
  const auto bytes =
      std::bit_cast<std::array<char, sizeof value>>(boost::endian::native_to_big(value));
  return {bytes.begin(), bytes.end()};
}

template <class Number>
std::optional<Number> from_big_endian(std::optional<std::string_view> bytes) {
  std::array<char, sizeof(Number)> copy{};
  if (!bytes || bytes->size() != copy.size()) {
    return std::nullopt;
  }
  std::ranges::copy(*bytes, copy.begin());
  return boost::endian::big_to_native(std::bit_cast<Number>(copy));
}

}  // namespace

std::int64_t timestamp_of(messages::Version version) {
  return time_of(version).time_since_epoch().count();
}

Cells& Cells::text(std::string_view value) {
  bytes_ += big_endian<std::int32_t>(value.size());
  bytes_ += value;
  return *this;
}

Cells& Cells::integer(std::int32_t value) {
  return text(big_endian(value));
}

Cells& Cells::bigint(std::int64_t value) {
  return text(big_endian(value));
}

Cells& Cells::limit(std::size_t rows) {
  return integer(std::min<std::size_t>(rows, std::numeric_limits<std::int32_t>::max()));
}

Cells& Cells::absent() {
  bytes_ += big_endian(kAbsentLength);
  return *this;
}

Cells& Cells::list(std::size_t size, const Cells& elements) {
  return text(big_endian<std::int32_t>(size) + elements.bytes_);
}

std::optional<std::string_view> CellReader::text() {
  const std::int32_t length =
      from_big_endian<std::int32_t>(bytes_.raw(sizeof(std::int32_t))).value_or(kAbsentLength);
  return length < 0 ? std::nullopt : std::optional(bytes_.raw(length));
}

std::optional<bool> CellReader::boolean() {
  return from_big_endian<std::uint8_t>(text()).transform([](auto byte) { return byte != 0; });
}

std::optional<std::int32_t> CellReader::integer() {
  return from_big_endian<std::int32_t>(text());
}

std::optional<std::int64_t> CellReader::bigint() {
  return from_big_endian<std::int64_t>(text());
}

std::optional<messages::Snowflake> CellReader::id() {
  return bigint().transform([](std::int64_t value) { return messages::Snowflake{value}; });
}

std::optional<CellReader> CellReader::tuple() {
  return text().transform([](std::string_view fields) { return CellReader(fields); });
}

CellReader CellReader::list() {
  ByteReader elements(text().value_or(""));
  elements.raw(sizeof(std::int32_t));  // Their number.
  return CellReader(elements.rest());
}

}  // namespace levee::cql
