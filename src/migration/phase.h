#pragma once

#include <initializer_list>
#include <string_view>

#include "base/result.h"
#include "levee/v1/migration_notes.pb.h"

// A migration's record, as an operator sees it.
namespace levee::migration {

using Status = v1::MigrationStatus;
using Phase = Status::Phase;

Phase phase_of(const v1::MigrationRecord& record);

// Fails with what the migration is doing instead, and which command comes next.
Result<> require_phase(const v1::MigrationRecord& record, std::string_view command,
                       std::initializer_list<Phase> allowed);

// What an operator should know or do in this phase.
std::string_view advice_in(Phase phase);

}  // namespace levee::migration
