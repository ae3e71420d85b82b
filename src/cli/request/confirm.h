#pragma once

#include <string_view>

#include "base/result.h"

namespace levee::cli {

// Asks on the terminal, for a command that wasn't given --yes. `action` begins with a verb in lower
// case, as in "cancel every job". Any answer but yes fails with `declined`. Without a terminal it
// fails as a misuse, and names --yes.
Result<> confirm(std::string_view action, std::string_view declined);

}  // namespace levee::cli
