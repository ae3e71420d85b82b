#include "cli/request/fields.h"

#include "base/text.h"
#include "wire/field_text.h"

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

}  // namespace levee::cli
