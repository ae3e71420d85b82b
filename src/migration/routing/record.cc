#include "migration/routing/record.h"

namespace levee::migration {
namespace {

constexpr std::string_view kRecordNamespace = "migration";

}  // namespace

Task<Result<v1::MigrationRecord>> read_record(messages::MessageStore& store) {
  const auto notes = LEVEE_CO_TRY(co_await store.read_notes(kRecordNamespace, "", 1));

  v1::MigrationRecord record;
  if (!notes.empty() && !record.ParseFromString(notes.front().bytes)) {
    co_return fail(Code::kFailedPrecondition, "the store's record of its migration is damaged");
  }
  co_return record;
}

Task<Result<>> write_record(messages::MessageStore& store, v1::MigrationRecord record,
                            bool is_target) {
  record.set_is_in_target(is_target);
  const messages::Note note{"record", record.SerializeAsString()};
  co_return co_await store.write_notes(kRecordNamespace, {&note, 1},
                                       Time(Duration(record.epoch())));
}

}  // namespace levee::migration
