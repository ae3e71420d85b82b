#pragma once

#include <bit>
#include <concepts>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/time.h"
#include "kv/damage.h"
#include "kv/kv.h"

// Turns records into values and back. A record is a struct whose `fields()` ties the members that
// are stored, in order. Its value is the number of those fields, and then each of them.
//
// So a record gains a field by listing it last: a value that was written earlier has fewer fields,
// and the new one keeps its default. Never remove or reorder fields, or change the type of one.
//
// A record may say that only its first `kCommonFields` are always stored. Its value then ends with
// the last field that is set, so a field that few records use costs the others nothing. The default
// of each further field must be its type's.
namespace levee::kv {

template <class Record>
std::size_t count_stored_fields(const Record& record) {
  constexpr std::size_t kAll = std::tuple_size_v<decltype(record.fields())>;
  if constexpr (requires { Record::kCommonFields; }) {
    return [&]<std::size_t... kRare>(std::index_sequence<kRare...>) {
      std::size_t count = Record::kCommonFields;
      const auto include_if_set = [&]<class Part>(const Part& part, std::size_t index) {
        count = part == Part{} ? count : index + 1;
      };
      (include_if_set(std::get<Record::kCommonFields + kRare>(record.fields()),
                      Record::kCommonFields + kRare),
       ...);
      return count;
    }(std::make_index_sequence<kAll - Record::kCommonFields>());
  } else {
    return kAll;
  }
}

template <class Field>
void write_field(ByteWriter& writer, const Field& field) {
  if constexpr (std::integral<Field> || std::is_enum_v<Field>) {
    writer.varint(static_cast<std::uint64_t>(field));
  } else if constexpr (std::same_as<Field, double>) {
    writer.varint(std::bit_cast<std::uint64_t>(field));
  } else if constexpr (std::same_as<Field, Duration>) {
    writer.signed_varint(field.count());
  } else if constexpr (std::same_as<Field, Time>) {
    writer.signed_varint(field.time_since_epoch().count());
  } else if constexpr (std::same_as<Field, std::string>) {
    writer.sized(field);
  } else if constexpr (requires { field.has_value(); }) {
    writer.byte(field.has_value());
    if (field) {
      write_field(writer, *field);
    }
  } else if constexpr (std::ranges::range<Field>) {
    writer.varint(field.size());
    for (const auto& element : field) {
      write_field(writer, element);
    }
  } else {
    std::size_t unwritten = count_stored_fields(field);
    writer.varint(unwritten);

    const auto write_if_stored = [&](const auto& part) {
      if (unwritten > 0) {
        --unwritten;
        write_field(writer, part);
      }
    };
    std::apply([&](const auto&... parts) { (write_if_stored(parts), ...); }, field.fields());
  }
}

template <class Field>
void read_field(ByteReader& reader, Field& field) {
  if constexpr (std::integral<Field> || std::is_enum_v<Field>) {
    field = static_cast<Field>(reader.varint());
  } else if constexpr (std::same_as<Field, double>) {
    field = std::bit_cast<double>(reader.varint());
  } else if constexpr (std::same_as<Field, Duration> || std::same_as<Field, Time>) {
    field = Field(Duration(reader.signed_varint()));
  } else if constexpr (std::same_as<Field, std::string>) {
    field = reader.sized();
  } else if constexpr (requires { field.has_value(); }) {
    if (reader.byte() != 0) {
      read_field(reader, field.emplace());
    }
  } else if constexpr (std::ranges::range<Field>) {
    // The length may be damaged, so the list grows only as its elements are read.
    field.clear();
    for (std::uint64_t left = reader.varint(); left > 0 && reader.ok(); --left) {
      read_field(reader, field.emplace_back());
    }
  } else {
    std::uint64_t unread = reader.varint();
    if (unread == 0 || unread > std::tuple_size_v<decltype(field.fields())>) {
      reader.reject();
    }

    const auto read_if_stored = [&](auto& part) {
      if (unread > 0) {
        --unread;
        read_field(reader, part);
      }
    };
    std::apply([&](auto&... parts) { (read_if_stored(parts), ...); }, field.fields());
  }
}

// The bytes are valid until the thread next encodes a record of that type.
template <class Record>
std::string_view encode_briefly(const Record& record) {
  thread_local ByteWriter writer;
  writer.clear();
  write_field(writer, record);
  return writer.view();
}

template <class Record>
std::string encode(const Record& record) {
  return std::string(encode_briefly(record));
}

// Reads into a record that is in its default state. False if the bytes are not such a record.
template <class Record>
[[nodiscard]] bool decode_into(Record& record, std::string_view bytes) {
  ByteReader reader(bytes);
  read_field(reader, record);
  return reader.ok() && reader.at_end();
}

// None if the bytes are not such a record.
template <class Record>
std::optional<Record> try_decode(std::string_view bytes) {
  std::optional record{Record{}};
  if (!decode_into(*record, bytes)) {
    record.reset();
  }
  return record;
}

// Throws Damage if the value under that key is not such a record.
template <class Record>
Record decode(std::string_view key, std::string_view value) {
  Record record{};
  if (!decode_into(record, value)) {
    throw Damage(std::string(key));
  }
  return record;
}

// A record in its default state is never stored, so a missing key reads as that. This is why a
// drained queue leaves nothing behind.
template <class Record>
Record load(Reader& reader, const std::string& key) {
  const Value value = reader.get(key);
  return value ? decode<Record>(key, *value) : Record{};
}

// None if it is damaged.
template <class Record>
std::optional<Record> try_load(Reader& reader, const std::string& key) {
  const Value value = reader.get(key);
  return value ? try_decode<Record>(*value) : Record{};
}

// All the records under a prefix that is known to have few.
template <class Record>
std::vector<Record> load_all(Reader& reader, const std::string& prefix) {
  std::vector<Record> records;
  reader.for_each(KeyRange::starting_with(prefix), [&](const KeyValue& row) {
    records.push_back(decode<Record>(row.key, row.value));
    return true;
  });
  return records;
}

template <class Record>
void store(Transaction& transaction, std::string key, const Record& record) {
  if (record == Record{}) {
    transaction.erase(std::move(key));
  } else {
    transaction.put(std::move(key), encode(record));
  }
}

}  // namespace levee::kv
