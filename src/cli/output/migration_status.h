#pragma once

#include <string>

#include "levee/v1/migration.pb.h"

namespace levee::cli {

// "12,000 records, 3,400/s, 2m10s left"
std::string describe_speed(const v1::MigrationStatus::Work& work);

// Lines that name each stuck range, and the command that would retry it.
std::string describe_stuck_ranges(const v1::MigrationStatus::Work& work);

void print_status(const v1::MigrationStatus& status);

}  // namespace levee::cli
