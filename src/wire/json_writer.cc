#include "wire/json_writer.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include <absl/strings/escaping.h>
#include <boost/json/serializer.hpp>
#include <fmt/compile.h>

namespace levee::wire {
namespace {

// A field's value, or one item of a repeated field.
struct FieldValue {
  const google::protobuf::Reflection& reflection;
  const Proto& message;
  const Field& field;
  int index = 0;

  // Takes the two Reflection getters for the value's type.
  template <class GetOne, class GetItem, class... Rest>
  decltype(auto) get(GetOne one, GetItem item, Rest... rest) const {
    return field.is_repeated() ? (reflection.*item)(message, &field, index, rest...)
                               : (reflection.*one)(message, &field, rest...);
  }

  const Proto& get_message() const {
    return field.is_repeated() ? reflection.GetRepeatedMessage(message, &field, index)
                               : reflection.GetMessage(message, &field);
  }
};

template <class Number>
void append_number(std::string& out, const Field& field, Number number) {
  if (field.options().jstype() == google::protobuf::FieldOptions::JS_STRING) {
    fmt::format_to(std::back_inserter(out), FMT_COMPILE("\"{}\""), number);
  } else {
    fmt::format_to(std::back_inserter(out), FMT_COMPILE("{}"), number);
  }
}

void append_text(std::string& out, const Field& field, const std::string& text) {
  if (json_form(field) == v1::JSON_FORM_RAW) {
    out += text;
  } else if (field.type() == Field::TYPE_BYTES) {
    append_json_string(out, absl::Base64Escape(text));
  } else {
    append_json_string(out, text);
  }
}

void append_nested(std::string& out, const Field& field, const Proto& nested) {
  if (!is_timestamp(field)) {
    append_json(out, nested);
    return;
  }

  const auto& timestamp = static_cast<const google::protobuf::Timestamp&>(nested);
  append_json_time(out, to_time(field.name(), timestamp).value());
}

void append_value(std::string& out, const FieldValue& value) {
  using Get = google::protobuf::Reflection;
  const Field& field = value.field;
  std::string unused;

  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32:
      return append_number(out, field, value.get(&Get::GetInt32, &Get::GetRepeatedInt32));
    case Field::CPPTYPE_INT64:
      return append_number(out, field, value.get(&Get::GetInt64, &Get::GetRepeatedInt64));
    case Field::CPPTYPE_UINT32:
      return append_number(out, field, value.get(&Get::GetUInt32, &Get::GetRepeatedUInt32));
    case Field::CPPTYPE_UINT64:
      return append_number(out, field, value.get(&Get::GetUInt64, &Get::GetRepeatedUInt64));
    case Field::CPPTYPE_DOUBLE:
      return append_number(out, field, value.get(&Get::GetDouble, &Get::GetRepeatedDouble));
    case Field::CPPTYPE_FLOAT:
      return append_number(out, field, value.get(&Get::GetFloat, &Get::GetRepeatedFloat));
    case Field::CPPTYPE_BOOL:
      return append_number(out, field, value.get(&Get::GetBool, &Get::GetRepeatedBool));
    case Field::CPPTYPE_ENUM:
      return append_json_string(out, json_name(*value.get(&Get::GetEnum, &Get::GetRepeatedEnum)));
    case Field::CPPTYPE_STRING:
      return append_text(
          out, field,
          value.get(&Get::GetStringReference, &Get::GetRepeatedStringReference, &unused));
    case Field::CPPTYPE_MESSAGE:
      return append_nested(out, field, value.get_message());
  }
}

using Word = std::uint64_t;

constexpr Word in_each_byte(std::uint8_t byte) {
  return ~Word{0} / 0xff * byte;
}

// Is zero unless one of the eight bytes is less than `limit`, which must be ASCII.
constexpr Word bytes_below(Word word, std::uint8_t limit) {
  return (word - in_each_byte(limit)) & ~word & in_each_byte(0x80);
}

// Is zero unless one of the eight bytes needs an escape.
Word escapes_at(const char* text) {
  Word word = 0;
  std::memcpy(&word, text, sizeof(word));
  return bytes_below(word, ' ') | bytes_below(word ^ in_each_byte('"'), 1) |
         bytes_below(word ^ in_each_byte('\\'), 1);
}

// Each item is written with a comma after it. This removes the last comma.
void close_with(std::string& out, char bracket) {
  if (out.back() == ',') {
    out.pop_back();
  }
  out += bracket;
}

bool is_left_out(const google::protobuf::Reflection& reflection, const Proto& message,
                 const Field& field) {
  if (!field.is_repeated()) {
    return field.has_presence() && !reflection.HasField(message, &field);
  }

  const v1::JsonForm form = json_form(field);
  return form == v1::JSON_FORM_NULLS ||
         (form == v1::JSON_FORM_OMIT_EMPTY && reflection.FieldSize(message, &field) == 0);
}

void append_members(std::string& out, const Proto& message) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const google::protobuf::Reflection& reflection = *message.GetReflection();

  for (int position = 0; position < type.field_count(); ++position) {
    const Field& field = *type.field(position);
    if (is_left_out(reflection, message, field)) {
      continue;
    }
    if (field.message_type() != nullptr && json_form(field) == v1::JSON_FORM_INLINE) {
      append_members(out, reflection.GetMessage(message, &field));
      continue;
    }

    out += '"';
    out += field.name();
    out += "\":";
    if (field.is_repeated()) {
      out += '[';
      for (int index = 0; index < reflection.FieldSize(message, &field); ++index) {
        append_value(out, {reflection, message, field, index});
        out += ',';
      }
      close_with(out, ']');
    } else {
      append_value(out, {reflection, message, field});
    }
    out += ',';
  }
}

}  // namespace

void append_json(std::string& out, const Proto& message) {
  out += '{';
  append_members(out, message);
  close_with(out, '}');
}

std::string to_json(const Proto& message) {
  constexpr std::size_t kTypicalBytes = 256;

  std::string out;
  out.reserve(kTypicalBytes);
  append_json(out, message);
  return out;
}

bool needs_json_escapes(std::string_view text) {
  if (text.size() < sizeof(Word)) {
    return std::ranges::any_of(
        text, [](unsigned char byte) { return byte < ' ' || byte == '"' || byte == '\\'; });
  }

  // The last word may overlap the one before it.
  const std::size_t last = text.size() - sizeof(Word);
  Word escapes = escapes_at(&text[last]);
  for (std::size_t offset = 0; offset < last; offset += sizeof(Word)) {
    escapes |= escapes_at(&text[offset]);
  }
  return escapes != 0;
}

void append_json_string(std::string& out, std::string_view text) {
  if (!needs_json_escapes(text)) {
    out += '"';
    out += text;
    out += '"';
    return;
  }

  boost::json::serializer serializer;
  serializer.reset(boost::json::string_view(text));

  std::array<char, 4096> buffer;
  while (!serializer.done()) {
    out += serializer.read(buffer.data(), buffer.size());
  }
}

void append_json_time(std::string& out, Time time) {
  out += '"';
  append_time(out, time);
  out += '"';
}

}  // namespace levee::wire
