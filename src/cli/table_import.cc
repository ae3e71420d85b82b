#include "cli/table_import.h"

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "cli/migration_view.h"
#include "migration/adoption.h"
#include "migration/phase.h"

namespace levee::cli {
namespace {

Result<std::map<std::string, std::string>> parse_mappings(const std::vector<std::string>& lists) {
  std::map<std::string, std::string> columns;
  for (const std::string& list : lists) {
    for (const std::string& pair : std::vector<std::string>(absl::StrSplit(list, ','))) {
      const std::size_t equals = pair.find('=');
      if (equals == std::string::npos ||
          !columns.emplace(pair.substr(0, equals), pair.substr(equals + 1)).second) {
        return invalid("--map takes FIELD=COLUMN, once for each field; got {}", quote(pair));
      }
    }
  }
  return columns;
}

}  // namespace

Flags TableImport::flags() {
  const Flags own = {
      {"--table", &table, "With cql://, the table to read"},
      {"--map", &mappings, "FIELD=COLUMN, where a column doesn't have the usual name; repeatable"},
      {"--checkpoints", &checkpoint_file, "A file from which an interrupted table can go on"},
      {"--parallelism", &parallelism, "Ranges of a table to read at once"},
      {"--rate", &rate, "At most this many rows of a table a second; 0 is no limit"},
  };
  return own + stores.cql.flags();
}

Result<> TableImport::run(const std::string& url, client::Client& client,
                          const archive::ImportObserver& observer,
                          archive::ImportSummary& summary) const {
  LEVEE_TRY(check_name("--table", table));
  v1::Pace asked;
  asked.set_parallelism(std::clamp<std::int64_t>(parallelism, INT32_MIN, INT32_MAX));
  asked.set_rate(rate);

  SystemClock clock;
  Metrics metrics;
  server::Stores opener(stores, clock, metrics);
  const auto source =
      LEVEE_TRY(opener.open_foreign_table(url, table, LEVEE_TRY(parse_mappings(mappings))));

  const v1::MigrationStatus::Work outcome = LEVEE_TRY(migration::adopt({
      .table = *source,
      .job = {.checkpoint_file = checkpoint_file,
              .name = url + " " + table,
              .pace = LEVEE_TRY(migration::merged_pace({}, asked)),
              .retries_stuck = true,
              .is_impatient = true},
      .take = [&](auto rows) { return archive::import_rows(rows, client, observer, summary); },
      .progressed =
          [&](const auto& work) {
            observer.progressed({"copying", work.records(), work.progress()});
          },
      .mend = "this import, again",
  }));

  if (outcome.open_ranges() > 0) {
    fmt::print(stderr, "{}", describe_stuck_ranges(outcome));
    return fail(Code::kUnavailable, "{} ranges couldn't be read", outcome.open_ranges());
  }
  return {};
}

}  // namespace levee::cli
