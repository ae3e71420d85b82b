#include "wire/json_reader.h"

#include <bitset>

#include <absl/container/flat_hash_map.h>
#include <simdjson.h>

#include "base/text.h"
#include "levee/v1/erasure.pb.h"
#include "levee/v1/jobs.pb.h"
#include "wire/field_text.h"
#include "wire/json_syntax.h"

namespace levee::wire {
namespace {

namespace json = simdjson::ondemand;

Failure malformed(simdjson::error_code error) {
  switch (error) {
    case simdjson::UTF8_ERROR:
      return invalid("the JSON is not valid UTF-8");
    case simdjson::INCORRECT_TYPE:  // Types are checked first, so this is a misspelled value.
      return invalid("malformed JSON: a value is not a string, number, true, false or null");
    case simdjson::NUMBER_ERROR:
      return invalid("malformed JSON: a number is misspelled, or beyond 1e308");
    case simdjson::STRING_ERROR:
      return invalid("malformed JSON: a string has a bad escape, or half of a surrogate pair");
    default:
      return invalid("malformed JSON: {}", simdjson::error_message(error));
  }
}

template <class T>
Result<T> parsed(simdjson::simdjson_result<T> result) {
  T value;
  if (const simdjson::error_code error = std::move(result).get(value)) {
    return malformed(error);
  }
  return value;
}

// The parser checks only what is visited, so this visits everything.
Result<> validate(json::value value, int depth) {
  const json::json_type type = LEVEE_TRY(parsed(value.type()));
  if (depth > kMaxJsonDepth &&
      (type == json::json_type::object || type == json::json_type::array)) {
    return invalid("the JSON is nested more than {} deep", kMaxJsonDepth);
  }

  switch (type) {
    case json::json_type::object:
      for (auto member : LEVEE_TRY(parsed(value.get_object()))) {
        LEVEE_TRY(parsed(member.unescaped_key()));
        LEVEE_TRY(validate(LEVEE_TRY(parsed(member.value())), depth + 1));
      }
      break;
    case json::json_type::array:
      for (auto item : LEVEE_TRY(parsed(value.get_array()))) {
        LEVEE_TRY(validate(LEVEE_TRY(parsed(item)), depth + 1));
      }
      break;
    case json::json_type::string:
      LEVEE_TRY(parsed(value.get_string()));
      break;
    case json::json_type::number:
      LEVEE_TRY(parsed(value.get_double()));
      break;
    case json::json_type::boolean:
      LEVEE_TRY(parsed(value.get_bool()));
      break;
    case json::json_type::null:
      if (!LEVEE_TRY(parsed(value.is_null()))) {
        return malformed(simdjson::INCORRECT_TYPE);
      }
      break;
  }
  return {};
}

// The value as it was written.
Result<std::string_view> raw_text(json::value value) {
  const char* start = value.raw_json_token().data();
  LEVEE_TRY(validate(value, 1));
  return trim({start, LEVEE_TRY(parsed(value.current_location()))});
}

// Puts "messages[3]: " before an error from inside that item.
Result<> prefix_error(const Field& field, int index, Result<> result) {
  if (result) {
    return result;
  }

  const std::string item = field.is_repeated() ? fmt::format("[{}]", index) : "";
  return invalid("{}{}: {}", field.name(), item, result.error().message);
}

const Field* field_in_form(const google::protobuf::Descriptor& type, v1::JsonForm form) {
  for (int index = 0; index < type.field_count(); ++index) {
    if (json_form(*type.field(index)) == form) {
      return type.field(index);
    }
  }
  return nullptr;
}

// How many items each list field has had so far, in the whole document.
using ListSizes = absl::flat_hash_map<const Field*, int>;

Result<> read_object(json::object object, Proto& message, ListSizes& sizes);

// Setting a second member of a oneof would silently drop the first.
Result<> check_oneof_is_unset(const Proto& message, const Field& field) {
  const google::protobuf::OneofDescriptor* oneof = field.real_containing_oneof();
  if (oneof == nullptr) {
    return {};
  }
  if (const Field* other = message.GetReflection()->GetOneofFieldDescriptor(message, oneof)) {
    return invalid("give {} or {}, not both", other->name(), field.name());
  }
  return {};
}

Result<> read_value(json::value value, Proto& message, const Field& field, int index,
                    ListSizes& sizes) {
  const json::json_type type = LEVEE_TRY(parsed(value.type()));
  const bool is_text = field.cpp_type() == Field::CPPTYPE_STRING;
  const v1::JsonForm form = is_text ? json_form(field) : v1::JSON_FORM_UNSPECIFIED;

  if (type == json::json_type::string && form != v1::JSON_FORM_RAW) {
    return set_from_text(message, field, LEVEE_TRY(parsed(value.get_string())));
  }

  if (type == json::json_type::object && field.message_type() != nullptr && !is_timestamp(field)) {
    const google::protobuf::Reflection& reflection = *message.GetReflection();
    Proto* nested = field.is_repeated() ? reflection.AddMessage(&message, &field)
                                        : reflection.MutableMessage(&message, &field);
    const json::object object = LEVEE_TRY(parsed(value.get_object()));
    return prefix_error(field, index, read_object(object, *nested, sizes));
  }

  const std::string_view text = LEVEE_TRY(raw_text(value));
  const bool is_integer = text.find_first_not_of("-0123456789") == std::string_view::npos;
  const bool may_be_bare = form == v1::JSON_FORM_RAW || (form == v1::JSON_FORM_ID && is_integer);
  if (is_text && !may_be_bare) {
    return invalid("{} must be a string, got {}", field.name(), quote(text));
  }
  return set_from_text(message, field, text);
}

// A null counts as absent, which would widen these: a null user would be their whole account.
bool selects_what_to_destroy(const Proto& message) {
  return message.GetDescriptor() == v1::StartErasureRequest::descriptor() ||
         message.GetDescriptor() == v1::CancelJobsRequest::descriptor();
}

Result<> read_field(json::value value, Proto& message, const Field& field, ListSizes& sizes) {
  const json::json_type type = LEVEE_TRY(parsed(value.type()));
  if (type == json::json_type::null && json_form(field) != v1::JSON_FORM_RAW) {
    if (selects_what_to_destroy(message)) {
      return invalid("{} must not be null: give a value, or leave it out", field.name());
    }
    if (const Field* nulls = field_in_form(*message.GetDescriptor(), v1::JSON_FORM_NULLS)) {
      message.GetReflection()->AddString(&message, nulls, field.name());
    }
    return validate(value, 1);
  }
  if (!field.is_repeated()) {
    LEVEE_TRY(check_oneof_is_unset(message, field));
    return read_value(value, message, field, 0, sizes);
  }
  if (type != json::json_type::array) {
    return invalid("{} must be a list", field.name());
  }

  int index = 0;
  for (auto item : LEVEE_TRY(parsed(value.get_array()))) {
    if (++sizes[&field] > kMaxListItems) {
      return invalid("{} has more than {} items", field.name(), kMaxListItems);
    }
    LEVEE_TRY(read_value(LEVEE_TRY(parsed(item)), message, field, index++, sizes));
  }

  if (index == 0 && json_form(field) == v1::JSON_FORM_NOT_EMPTY) {
    return invalid("{} must not be empty; leave it out to select all", field.name());
  }
  return {};
}

struct ResolvedField {
  Proto* owner = nullptr;
  const Field* field = nullptr;  // Null if there is no such member.
};

// A type has so few fields that this beats the descriptor's own hash table.
const Field* field_named(const google::protobuf::Descriptor& type, std::string_view name) {
  for (int index = 0; index < type.field_count(); ++index) {
    if (type.field(index)->name() == name) {
      return type.field(index);
    }
  }
  return nullptr;
}

ResolvedField resolve_field(Proto& message, const google::protobuf::Descriptor& type,
                            std::string_view name) {
  if (const Field* field = field_named(type, name)) {
    const v1::JsonForm form = json_form(*field);
    if (form != v1::JSON_FORM_INLINE && form != v1::JSON_FORM_NULLS) {
      return {&message, field};
    }
  }

  if (const Field* inlined = field_in_form(type, v1::JSON_FORM_INLINE)) {
    Proto& inner = *message.GetReflection()->MutableMessage(&message, inlined);
    return resolve_field(inner, *inlined->message_type(), name);
  }
  return {};
}

Result<> read_object(json::object object, Proto& message, ListSizes& sizes) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  std::bitset<64> seen;

  for (auto member : object) {
    const std::string_view name = LEVEE_TRY(parsed(member.unescaped_key()));
    const auto [owner, field] = resolve_field(message, type, name);
    if (field == nullptr) {
      return invalid("unknown field {}; the fields are {}", quote(name), field_names(type));
    }

    const int position = field->index() + (owner == &message ? 0 : type.field_count());
    if (seen.test(position)) {
      return invalid("{} is given twice", field->name());
    }

    seen.set(position);
    LEVEE_TRY(read_field(LEVEE_TRY(parsed(member.value())), *owner, *field, sizes));
  }
  return {};
}

// Calls `read` with the parsed document, and checks that nothing is left after it.
template <class Read>
Result<> with_document(std::string_view text, Read read) {
  // A parser keeps several times the memory that its largest document took, so a large document
  // gets a temporary one.
  constexpr std::size_t kMaxReusedBytes = 1 << 20;
  thread_local json::parser reused;
  json::parser temporary;

  const simdjson::padded_string padded(text);
  json::document document;
  if (const auto error =
          (text.size() > kMaxReusedBytes ? temporary : reused).iterate(padded).get(document)) {
    return malformed(error);
  }

  LEVEE_TRY(read(document));
  if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) {
    return invalid("malformed JSON: something follows its end");
  }
  return {};
}

// A syntax error comes first, because it may be the cause of whatever the reader tripped over.
Error explained(std::string_view text, const Error& refusal) {
  const std::optional<JsonSyntaxError> error = find_syntax_error(text);
  return error ? Error{Code::kInvalidArgument, error->message()} : refusal;
}

}  // namespace

Result<> read_json(std::string_view text, Proto& message) {
  if (!trim(text).starts_with('{') && is_utf8(text)) {
    return invalid("expected a JSON object, got {}", quote(text));
  }

  const Result<> read = with_document(text, [&](json::document& document) -> Result<> {
    ListSizes sizes;
    return read_object(LEVEE_TRY(parsed(document.get_object())), message, sizes);
  });
  return read ? read : Failure(explained(text, read.error()));
}

Result<std::string> checked_json(std::string_view field, std::string_view text) {
  // In a list, a scalar is read like any other value.
  int values = 0;
  const Result<> checked =
      with_document(fmt::format("[{}]", text), [&](json::document& document) -> Result<> {
        for (auto item : LEVEE_TRY(parsed(document.get_array()))) {
          LEVEE_TRY(validate(LEVEE_TRY(parsed(item)), 1));
          ++values;
        }
        return {};
      });

  if (!checked) {
    return invalid("{}: {}", field, explained(text, checked.error()).message);
  }
  if (values != 1) {
    return invalid("{} must be one JSON value, got {}", field, quote(text));
  }

  // In valid JSON a line break is never inside a string.
  std::string one_line(trim(text));
  if (one_line.contains('\n') || one_line.contains('\r')) {
    std::erase_if(one_line, [](char byte) { return byte == '\n' || byte == '\r'; });
  }
  return one_line;
}

}  // namespace levee::wire
