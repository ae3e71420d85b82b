#include "cli/request/fields.h"

#include "base/text.h"
#include "wire/field_text.h"
#include "wire/json_reader.h"

namespace levee::cli {

Result<> set_fields(wire::Proto& request, std::initializer_list<FieldFlag> flags) {
  for (const FieldFlag& flag : flags) {
    const wire::Field* field = request.GetDescriptor()->FindFieldByName(flag.field);
    LEVEE_CHECK(field != nullptr);

    if (flag.text) {
      LEVEE_TRY(wire::set_from_text(request, *field, *flag.text));
    }
  }
  return {};
}

Result<std::string> checked_text(std::string_view argument, std::string text) {
  if (!is_utf8(text)) {
    return invalid("{} must be valid UTF-8, got {}", argument, quote(text));
  }
  return text;
}

Result<> check_json_flag(std::string_view flag, const std::optional<std::string>& text) {
  if (!text) {
    return {};
  }
  const Result<std::string> checked = wire::checked_json(flag, *text);
  if (checked) {
    return {};
  }

  // The user may well have typed the quotes that are missing.
  const std::string& message = checked.error().message;
  if (message.contains("double quotes") && !text->contains('"')) {
    return invalid(R"({}. A shell keeps them only inside single quotes: '"text"' or '{{"a": 1}}')",
                   message);
  }
  return Failure(checked.error());
}

}  // namespace levee::cli
