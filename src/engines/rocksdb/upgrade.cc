#include "engines/rocksdb/upgrade.h"

#include <array>

#include "engines/rocksdb/database.h"
#include "engines/rocksdb/files/format_file.h"
#include "engines/rocksdb/side_format.h"
#include "messages/spaces.h"

namespace levee::rocks {
namespace {

// For a format that reads all of the one before it. The mark alone keeps older binaries out.
Result<> rewrite_nothing(Database& /*database*/) {
  return {};
}

// The message service finds this record, and lists the replies while the node serves.
Result<> note_uncounted_replies(Database& database) {
  const messages::SideRecord record = messages::uncounted_replies_record();

  rocksdb::WriteBatch batch;
  batch.Merge(database.table(Table::kState), side_key(record.key), encode_side_value(record));
  return database.write(batch);
}

constexpr std::array kUpgradeSteps = {
    &rewrite_nothing,  // To 2: logs have size files, and the queue's records have their own format.
    &note_uncounted_replies,  // To 3: side records, mentions in rows, and changes of summaries.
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
