#pragma once

#include <span>
#include <string>
#include <string_view>

namespace levee {

// The end of an error message about a name that doesn't exist: "; did you mean 'jobs'?". It offers
// the name that `typed` is most likely a misspelling or the start of, and is empty if none is near.
std::string did_you_mean(std::string_view typed, std::span<const std::string> names);

}  // namespace levee
