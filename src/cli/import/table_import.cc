#include "cli/import/table_import.h"

#include "base/text.h"
#include "cli/output/migration_status.h"
#include "migration/copy/adoption.h"
#include "migration/copy/pace.h"
#include "stores/opener.h"

namespace levee::cli {
namespace {

Result<v1::Pace> pace_of(const TableImport& flags) {
  v1::Pace requested;
  requested.set_parallelism(std::clamp<std::int64_t>(flags.parallelism, INT32_MIN, INT32_MAX));
  requested.set_rate(flags.rate);
  return migration::merged_pace({}, requested);
}

}  // namespace

Flags TableImport::flags() {
  const Flags own = {
      {"--table", &table, "With cql://, the table to read"},
      {"--checkpoints", &checkpoint_file, "A file from which an interrupted table can go on"},
      {"--parallelism", &parallelism, "Ranges of a table to read at once"},
      {"--rate", &rate, "At most this many rows of a table a second; 0 is no limit"},
  };
  return own + store_settings.cql.flags();
}

Result<> TableImport::check_none_is_given() const {
  const TableImport defaults;
  if (table != defaults.table || checkpoint_file != defaults.checkpoint_file ||
      parallelism != defaults.parallelism || rate != defaults.rate) {
    return invalid(
        "--table, --checkpoints, --parallelism and --rate have no effect without cql://");
  }
  return {};
}

Result<> TableImport::check(bool is_dry_run) const {
  LEVEE_TRY(check_name("--table", table));
  if (is_dry_run && !checkpoint_file.empty()) {
    return invalid("--dry-run can't have --checkpoints: they would mark the table as copied");
  }
  LEVEE_TRY(pace_of(*this));
  return store_settings.cql.check();
}

Result<> TableImport::run(const std::string& url, const archive::ImportRun& import) const {
  SystemClock clock;
  Metrics metrics;
  stores::Opener opener(store_settings, clock, metrics);
  const auto source = LEVEE_TRY(opener.open_foreign_table(url, table, import.options.columns));

  const v1::MigrationStatus::Work outcome = LEVEE_TRY(migration::adopt({
      .table = *source,
      .scan = {.checkpoint_file = checkpoint_file,
               .name = url + " " + table,
               .pace = LEVEE_TRY(pace_of(*this)),
               .retries_stuck = true,
               .fails_if_store_is_down = true},
      .store_rows = [&](auto rows) { return archive::import_rows(rows, import); },
      .on_progress =
          [&](const auto& work) {
            import.observer.on_progress({"copying", work.records(), work.progress()});
          },
      .retry_command = "this import, again",
  }));

  if (outcome.open_ranges() > 0) {
    fmt::print(stderr, "{}", describe_stuck_ranges(outcome));
    return fail(Code::kUnavailable, "{} ranges couldn't be read", outcome.open_ranges());
  }
  return {};
}

}  // namespace levee::cli
