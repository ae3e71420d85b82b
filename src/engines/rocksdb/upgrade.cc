#include "engines/rocksdb/upgrade.h"

#include <array>

#include "engines/rocksdb/files/format_file.h"

namespace levee::rocks {
namespace {

// For a format that reads all of the one before it. The mark alone keeps older binaries out.
Result<> rewrite_nothing(Database& /*database*/) {
  return {};
}

constexpr std::array kUpgradeSteps = {
    &rewrite_nothing,  // To 2: logs have size files, and the queue's records have their own format.
};

static_assert(kUpgradeSteps.size() + 1 == kFormatVersion);

}  // namespace

std::span<const UpgradeStep> upgrade_steps() {
  return kUpgradeSteps;
}

Result<> upgrade(Database& database, const std::filesystem::path& folder, int format,
                 std::span<const UpgradeStep> steps) {
  for (const UpgradeStep step : steps.subspan(format - 1)) {
    LEVEE_TRY(step(database));
    LEVEE_TRY(write_format(folder, ++format));
  }
  return {};
}

}  // namespace levee::rocks
