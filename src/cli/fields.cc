#include "cli/fields.h"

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

}  // namespace levee::cli
