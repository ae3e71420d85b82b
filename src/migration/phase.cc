#include "migration/phase.h"

#include <algorithm>

namespace levee::migration {

Phase phase_of(const v1::MigrationRecord& record) {
  if (record.needs_both()) {
    return Status::PHASE_SWITCHING;
  }

  switch (record.stage()) {
    case v1::MigrationRecord::STAGE_DUAL_WRITE:
      return Status::PHASE_DUAL_WRITE;
    case v1::MigrationRecord::STAGE_COPY:
      return Status::PHASE_COPY;
    case v1::MigrationRecord::STAGE_VERIFY:
      return Status::PHASE_VERIFY;
    case v1::MigrationRecord::STAGE_IDLE:
      if (record.primary_is_target()) {
        return Status::PHASE_CUTOVER;
      }
      return record.verified() ? Status::PHASE_VERIFIED : Status::PHASE_COPIED;
    case v1::MigrationRecord::STAGE_ENDED:
      return record.primary_is_target() ? Status::PHASE_FINISHED : Status::PHASE_ABORTED;
    default:
      return Status::PHASE_NONE;
  }
}

std::string_view advice_in(Phase phase) {
  switch (phase) {
    case Status::PHASE_DUAL_WRITE:
      return "the nodes are starting to write to both stores, and the copy follows";
    case Status::PHASE_COPY:
      return "the copy still has open ranges";
    case Status::PHASE_COPIED:
      return "the copy is done, and `levee migrate verify` comes next";
    case Status::PHASE_VERIFY:
      return "the comparison still has open ranges";
    case Status::PHASE_VERIFIED:
      return "the old store is being served, and `levee migrate cutover` comes next, or `abort`";
    case Status::PHASE_SWITCHING:
      return "the nodes are changing stores";
    case Status::PHASE_CUTOVER:
      return "the new store is being served, and `levee migrate finish` comes next, or `rollback`";
    default:
      return "no migration is under way; `levee migrate start --to URL` begins one";
  }
}

Result<> require_phase(const v1::MigrationRecord& record, std::string_view command,
                       std::initializer_list<Phase> allowed) {
  if (std::ranges::count(allowed, phase_of(record)) == 0) {
    return fail(Code::kFailedPrecondition, "can't {} now: {}", command,
                advice_in(phase_of(record)));
  }
  return {};
}

}  // namespace levee::migration
