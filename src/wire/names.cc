#include "wire/names.h"

#include "base/text.h"

namespace levee::wire {

bool is_dot_segment(std::string_view name) {
  return name == "." || name == "..";
}

Result<> refuse_dot_segment(std::string_view field, std::string_view name) {
  if (is_dot_segment(name)) {
    return invalid("{} must not be {}, which HTTP clients remove from a path", field, quote(name));
  }
  return {};
}

Result<> check_new_name(std::string_view field, std::string_view name) {
  LEVEE_TRY(refuse_dot_segment(field, name));
  return check_name(field, name);
}

}  // namespace levee::wire
