#include "wire/field_text.h"

#include <cmath>
#include <limits>

#include <absl/strings/escaping.h>

#include "base/text.h"

namespace levee::wire {
namespace {

using Set = google::protobuf::Reflection;

struct FieldSetter {
  Proto& message;
  const Field& field;

  template <class Value>
  using Setter = void (Set::*)(Proto*, const Field*, Value) const;

  // Takes the two Reflection setters for the value's type.
  template <class Value>
  Result<> put(Setter<Value> set, Setter<Value> add, Result<Value> value) const {
    const Setter<Value> method = field.is_repeated() ? add : set;
    (message.GetReflection()->*method)(&message, &field, LEVEE_TRY(std::move(value)));
    return {};
  }
};

template <class Number>
Result<Number> number_from(const Field& field, std::string_view text) {
  const std::optional<Number> number = parse_number<Number>(text);
  if (number && std::isfinite(*number)) {
    return *number;
  }

  if constexpr (std::is_integral_v<Number>) {
    return invalid("{} must be a whole number{} that fits in {} bits, got {}", field.name(),
                   std::is_signed_v<Number> ? "" : " from 0", sizeof(Number) * 8, quote(text));
  } else {
    return invalid("{} must be a number, got {}", field.name(), quote(text));
  }
}

Result<bool> bool_from(const Field& field, std::string_view text) {
  if (text != "true" && text != "false") {
    return invalid("{} must be true or false, got {}", field.name(), quote(text));
  }
  return text == "true";
}

Result<int> enum_from(const Field& field, std::string_view text) {
  std::vector<std::string> names;
  for (int index = 1; index < field.enum_type()->value_count(); ++index) {
    const google::protobuf::EnumValueDescriptor& value = *field.enum_type()->value(index);
    if (names.emplace_back(json_name(value)) == text) {
      return value.number();
    }
  }
  return invalid("{} must be one of {}; got {}", field.name(), fmt::join(names, ", "), quote(text));
}

Result<std::string> string_from(const Field& field, std::string_view text) {
  if (field.type() == Field::TYPE_BYTES) {
    std::string bytes;
    if (!absl::Base64Unescape({text.data(), text.size()}, &bytes)) {
      return invalid("{} must be base64, got {}", field.name(), quote(text));
    }
    return bytes;
  }

  if (!is_utf8(text)) {
    return invalid("{} must be valid UTF-8, got {}", field.name(), quote(text));
  }
  return std::string(text);
}

Result<> set_timestamp(Proto& message, const Field& field, std::string_view text) {
  if (!is_timestamp(field) || field.is_repeated()) {
    return invalid("{} must be an object, got {}", field.name(), quote(text));
  }

  const Time time = LEVEE_TRY(parse_time(field.name(), text));
  Proto* nested = message.GetReflection()->MutableMessage(&message, &field);
  auto& timestamp = static_cast<google::protobuf::Timestamp&>(*nested);
  set_time(timestamp, time);
  LEVEE_TRY(to_time(field.name(), timestamp));
  return {};
}

}  // namespace

Result<> set_from_text(Proto& message, const Field& field, std::string_view text) {
  const FieldSetter setter{message, field};

  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32:
      return setter.put(&Set::SetInt32, &Set::AddInt32, number_from<std::int32_t>(field, text));
    case Field::CPPTYPE_INT64:
      return setter.put(&Set::SetInt64, &Set::AddInt64, number_from<std::int64_t>(field, text));
    case Field::CPPTYPE_UINT32:
      return setter.put(&Set::SetUInt32, &Set::AddUInt32, number_from<std::uint32_t>(field, text));
    case Field::CPPTYPE_UINT64:
      return setter.put(&Set::SetUInt64, &Set::AddUInt64, number_from<std::uint64_t>(field, text));
    case Field::CPPTYPE_DOUBLE:
      return setter.put(&Set::SetDouble, &Set::AddDouble, number_from<double>(field, text));
    case Field::CPPTYPE_FLOAT:
      return setter.put(&Set::SetFloat, &Set::AddFloat, number_from<float>(field, text));
    case Field::CPPTYPE_BOOL:
      return setter.put(&Set::SetBool, &Set::AddBool, bool_from(field, text));
    case Field::CPPTYPE_ENUM:
      return setter.put(&Set::SetEnumValue, &Set::AddEnumValue, enum_from(field, text));
    case Field::CPPTYPE_STRING:
      return setter.put(&Set::SetString, &Set::AddString, string_from(field, text));
    case Field::CPPTYPE_MESSAGE:
      return set_timestamp(message, field, text);
  }
  std::unreachable();
}

std::string field_names(const google::protobuf::Descriptor& type) {
  std::vector<std::string> names;
  for (int index = 0; index < type.field_count(); ++index) {
    const Field& field = *type.field(index);
    if (json_form(field) == v1::JSON_FORM_INLINE) {
      names.push_back(field_names(*field.message_type()));
    } else if (json_form(field) != v1::JSON_FORM_NULLS) {
      names.push_back(field.name());
    }
  }
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace levee::wire
