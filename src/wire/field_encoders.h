#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <google/protobuf/generated_enum_reflection.h>

#include "base/time.h"
#include "messages/snowflake.h"
#include "wire/json_writer.h"
#include "wire/schema.h"
#include "wire/text_buffer.h"

// Pages of messages, sidebars and leases of jobs are most of what Levee sends, so their JSON is
// written directly, without a protobuf message or reflection. One function lists the fields of each
// such type, in the order of its .proto, and is called with either of the two encoders below:
//
//   void encode_message(auto& out, auto& message) {
//     out.id(LEVEE_FIELD(id), message.id);
//     out.text(LEVEE_FIELD(content), message.content);
//   }
//
// A field that the .proto lacks doesn't compile. replies_test.cc fails if a listing lacks a field,
// or gives other JSON than `to_json` does.
namespace levee::wire {

// What the encoders need to know of a field. LEVEE_FIELD makes one from the field's name.
template <class Set, class Mutable>
struct ListedField {
  std::string_view json_key;  // With its punctuation: ,"name":
  Set set;                    // Calls the generated set_name().
  Mutable get_mutable;        // Calls the generated mutable_name().
};

template <class Set, class Mutable>
ListedField(std::string_view, Set, Mutable) -> ListedField<Set, Mutable>;

// clang-format off
#define LEVEE_FIELD(name)                                                                        \
  ::levee::wire::ListedField{                                                                    \
      ",\"" #name "\":",                                                                         \
      [](auto& proto, auto&& value) { proto.set_##name(std::forward<decltype(value)>(value)); }, \
      [](auto& proto) { return proto.mutable_##name(); }}
// clang-format on

// Sets the listed fields in a protobuf message. It moves from the strings that aren't const.
template <class Generated>
class ProtoEncoder {
 public:
  explicit ProtoEncoder(Generated& out) : out_(out) {}

  void id(auto field, messages::Snowflake id) { field.set(out_, number(id)); }
  void integer(auto field, std::int64_t value) { field.set(out_, value); }
  void boolean(auto field, bool value) { field.set(out_, value); }
  void enumerator(auto field, auto value) { field.set(out_, value); }
  void time(auto field, Time time) { set_time(*field.get_mutable(out_), time); }

  void text(auto field, std::string& value) { field.set(out_, std::move(value)); }
  void text(auto field, std::string_view value) { field.set(out_, std::string(value)); }
  void bytes(auto field, auto& value) { text(field, value); }
  void raw_json(auto field, auto& value) { text(field, value); }

  void texts(auto field, auto& values) {
    for (auto& value : values) {
      *field.get_mutable(out_)->Add() = std::move(value);
    }
  }

  // `encode_fields` is given an encoder, and lists the nested message's fields.
  void object(auto field, auto encode_fields) {
    wire::ProtoEncoder encoder(*field.get_mutable(out_));
    encode_fields(encoder);
  }

  // `encode_item` is given an encoder and an item, and lists that item's fields.
  void list(auto field, auto& items, auto encode_item) {
    for (auto& item : items) {
      wire::ProtoEncoder encoder(*field.get_mutable(out_)->Add());
      encode_item(encoder, item);
    }
  }

 private:
  Generated& out_;
};

// Text that many objects repeat, quoted and escaped only once.
struct QuotedText {
  explicit QuotedText(std::string_view text) { append_json_string(json, text); }

  std::string json;
};

// Appends the listed fields to a string or a TextBuffer, as one JSON object. Call `finish` after
// the last field.
template <class Text>
class JsonEncoder {
 public:
  explicit JsonEncoder(Text& out) : out_(out), start_(out.size()) {}

  // An ID is a string, because JavaScript would round the number.
  void id(auto field, messages::Snowflake id) {
    const fmt::format_int digits(number(id));
    key(field).push_back('"');
    out_.append(std::string_view(digits.data(), digits.size())).push_back('"');
  }

  void integer(auto field, std::int64_t value) {
    const fmt::format_int digits(value);
    key(field).append(std::string_view(digits.data(), digits.size()));
  }

  void boolean(auto field, bool value) { key(field).append(value ? "true" : "false"); }

  template <class Enum>
  void enumerator(auto field, Enum value) {
    static const auto kNames = quoted_names(*google::protobuf::GetEnumDescriptor<Enum>());
    key(field).append(kNames.at(value).json);
  }

  void time(auto field, Time time) { append_json_time(key(field), time); }

  void text(auto field, std::string_view value) { append_json_string(key(field), value); }
  void text(auto field, const QuotedText& value) { key(field).append(value.json); }
  void bytes(auto field, const std::string& value) { text(field, absl::Base64Escape(value)); }
  void raw_json(auto field, std::string_view value) { key(field).append(value); }

  void texts(auto field, const auto& values) {
    append_array(field, values, [this](std::string_view text) { append_json_string(out_, text); });
  }

  void object(auto field, auto encode_fields) {
    JsonEncoder encoder(key(field));
    encode_fields(encoder);
    encoder.finish();
  }

  void list(auto field, const auto& items, auto encode_item) {
    append_array(field, items, [&](const auto& item) {
      JsonEncoder encoder(out_);
      encode_item(encoder, item);
      encoder.finish();
    });
  }

  // Every key starts with a comma, and the first comma becomes the opening brace. So an object must
  // have at least one field.
  void finish() {
    out_.at(start_) = '{';
    out_.push_back('}');
  }

 private:
  static std::map<int, QuotedText> quoted_names(const google::protobuf::EnumDescriptor& type) {
    std::map<int, QuotedText> names;
    for (int index = 0; index < type.value_count(); ++index) {
      names.emplace(type.value(index)->number(), json_name(*type.value(index)));
    }
    return names;
  }

  void append_array(auto field, const auto& items, auto append_item) {
    key(field).push_back('[');
    for (bool is_first = true; const auto& item : items) {
      if (!std::exchange(is_first, false)) {
        out_.push_back(',');
      }
      append_item(item);
    }
    out_.push_back(']');
  }

  [[gnu::always_inline]] Text& key(auto field) { return out_.append(field.json_key); }

  Text& out_;
  std::size_t start_;
};

}  // namespace levee::wire
