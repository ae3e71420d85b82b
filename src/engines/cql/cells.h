#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "messages/snowflake.h"

namespace levee::cql {

// Microseconds since 1970, for USING TIMESTAMP.
std::int64_t timestamp_of(messages::Version version);

// Builds cells in the CQL protocol's encoding: a 32-bit length, and then the bytes. A statement's
// values are a sequence of cells, and so are the fields of a tuple or of a user-defined type.
class Cells {
 public:
  Cells& text(std::string_view value);
  Cells& boolean(bool value) { return text(std::string(1, value ? '\1' : '\0')); }
  Cells& integer(std::int32_t value);
  Cells& bigint(std::int64_t value);
  Cells& id(messages::Snowflake value) { return bigint(number(value)); }

  // For LIMIT, which takes an int.
  Cells& limit(std::size_t rows);

  // Leaves a statement's value unset, which writes no tombstone. In a tuple it is a null.
  Cells& absent();
  Cells& bigint_if(std::optional<std::int64_t> value) { return value ? bigint(*value) : absent(); }

  Cells& tuple(const Cells& fields) { return text(fields.bytes()); }
  Cells& list(std::size_t size, const Cells& elements);

  std::string_view bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// Reads a sequence of cells in order. Returns nothing for a null, and for a read past the end.
class CellReader {
 public:
  explicit CellReader(std::string_view bytes) : bytes_(bytes) {}

  std::optional<std::string_view> text();
  std::optional<bool> boolean();
  std::optional<std::int32_t> integer();
  std::optional<std::int64_t> bigint();
  std::optional<messages::Snowflake> id();
  std::optional<CellReader> tuple();

  // The elements of a list. A null has none.
  CellReader list();

  bool at_end() const { return bytes_.at_end() || !bytes_.ok(); }

 private:
  ByteReader bytes_;
};

}  // namespace levee::cql
