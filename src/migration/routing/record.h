#pragma once

#include "levee/v1/migration_notes.pb.h"
#include "messages/store.h"

namespace levee::migration {

// A blank record if the store has never been part of a migration.
Task<Result<v1::MigrationRecord>> read_record(messages::MessageStore& store);

Task<Result<>> write_record(messages::MessageStore& store, v1::MigrationRecord record,
                            bool is_target);

inline const std::string& url_of(const v1::MigrationRecord& record, bool target) {
  return target ? record.target_url() : record.source_url();
}

}  // namespace levee::migration
