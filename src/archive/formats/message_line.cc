#include "archive/formats/message_line.h"

#include <simdjson.h>

#include "base/text.h"
#include "wire/field_text.h"

namespace levee::archive {
namespace {

static_assert(kLinePaddingBytes >= simdjson::SIMDJSON_PADDING);

// A parser keeps several times the memory that its longest line took.
constexpr std::size_t kMaxPlainLineBytes = 64 << 10;

// Refuses empty text, which couldn't be told from an absent field if it were given twice.
bool set_name_once(std::string& field, std::string_view text) {
  if (!field.empty() || text.empty()) {
    return false;
  }
  field = text;
  return true;
}

bool set_plain_field(v1::ImportedMessage& message, std::string_view name, std::string_view text) {
  if (name == "channel_id") {
    return set_name_once(*message.mutable_channel_id(), text);
  }
  if (name == "author_id") {
    return set_name_once(*message.mutable_author_id(), text);
  }
  if (name == "content" && !message.has_content()) {
    *message.mutable_content() = text;
    return true;
  }
  if (name == "id" && !message.has_id()) {
    const std::optional<std::int64_t> id = parse_number<std::int64_t>(text);
    message.set_id(id.value_or(0));
    return id.has_value();
  }
  if (name == "timestamp" && !message.has_timestamp()) {
    static const wire::Field& field = *v1::ImportedMessage::descriptor()->FindFieldByNumber(
        v1::ImportedMessage::kTimestampFieldNumber);
    return wire::set_from_text(message, field, text).has_value();
  }
  return false;
}

}  // namespace

bool read_plain_message(std::string_view padded_line, v1::ImportedMessage& message) {
  thread_local simdjson::dom::parser parser(kMaxPlainLineBytes);

  simdjson::dom::object object;
  if (parser.parse(padded_line.data(), padded_line.size(), /*realloc_if_needed=*/false)
          .get(object) != simdjson::SUCCESS) {
    return false;
  }

  for (const auto [name, value] : object) {
    std::string_view text;
    if (value.get(text) != simdjson::SUCCESS || !set_plain_field(message, name, text)) {
      return false;
    }
  }
  return true;
}

}  // namespace levee::archive
