#pragma once

#include <initializer_list>

#include "cli/request/fields.h"

namespace levee::cli {

// As `set_fields`, for one of the queue's messages of settings. The text "none" clears a setting.
template <class Settings>
Result<> set_or_clear(Settings& patch, std::initializer_list<FieldFlag> flags) {
  for (const FieldFlag& flag : flags) {
    if (flag.text == "none") {
      patch.add_clear(flag.field);
    } else {
      LEVEE_TRY(set_fields(patch, {flag}));
    }
  }
  return {};
}

}  // namespace levee::cli
