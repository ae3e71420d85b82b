#include "base/testing/support.h"

#include <cstdlib>

namespace levee {

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "levee-test-XXXXXX";
  LEVEE_CHECK(mkdtemp(pattern.data()) != nullptr);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::filesystem::remove_all(path_);
}

void PrintTo(const Error& error, std::ostream* out) {
  *out << code_name(error.code) << ": " << error.message;
}

}  // namespace levee
