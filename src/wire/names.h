#pragma once

#include <string_view>

#include "base/result.h"

// Browsers and HTTP libraries remove the segments `.` and `..` from a URL's path, so they can't
// reach anything that has such a name. A store may hold these names all the same. So they are
// refused only in the requests that would add one, and the services accept them.
namespace levee::wire {

bool is_dot_segment(std::string_view name);
Result<> refuse_dot_segment(std::string_view field, std::string_view name);

// check_name for a request that stores a name which can stand in a path.
Result<> check_new_name(std::string_view field, std::string_view name);

}  // namespace levee::wire
