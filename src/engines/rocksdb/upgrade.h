#pragma once

#include <filesystem>
#include <span>

#include "base/result.h"

namespace levee::rocks {

class Database;

// Changes a store from one format to the next. The folder is marked only after the step, so a crash
// makes it run again, and until then it must leave the store valid in the older format too.
//
// The queue's records have a format and steps of their own, which are the same on every engine.
using UpgradeStep = Result<> (*)(Database& database);

// The first leads from format 1 to format 2, and the last to kFormatVersion.
std::span<const UpgradeStep> upgrade_steps();

// Takes the steps that follow `format`, in order, and marks the folder after each.
Result<> upgrade(Database& database, const std::filesystem::path& folder, int format,
                 std::span<const UpgradeStep> steps = upgrade_steps());

}  // namespace levee::rocks
