#include "maintenance/unreached.h"

#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "engines/fdb/url.h"
#include "maintenance/backup_directory.h"
#include "migration/routing/record.h"
#include "stores/embedded_notes.h"
#include "stores/layout.h"
#include "stores/old_stores.h"

namespace levee::maintenance {
namespace {

using Places = std::vector<v1::Unreached>;

std::string shell_word(const std::string& text) {
  return fmt::format("'{}'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}));
}

v1::Unreached& add_place(Places& places, v1::Unreached::Kind kind, const std::string& location,
                         const std::string& detail) {
  v1::Unreached& place = places.emplace_back();
  place.set_kind(kind);
  place.set_location(location);
  place.set_detail(detail);
  return place;
}

void add_backups(const std::filesystem::path& directory, const Result<>& recorded, Places& places) {
  std::error_code ignored;
  std::optional<std::vector<rocks::BackupSet::Number>> numbers;
  if (exists(directory / kDataSetFolder, ignored)) {
    if (const auto backups = rocks::BackupSet::open_to_read(directory / kDataSetFolder)) {
      numbers = backups->numbers();
    }
  }
  if (numbers && numbers->empty()) {
    return;
  }

  const std::string detail = fmt::format(
      "{} may hold the data until they are removed. {}",
      numbers ? "These backups" : "Levee can't list the backups there, which",
      recorded ? "A restore from this directory applies the erasure."
               : fmt::format("A restore won't apply the erasure until the next backup there: {}.",
                             printable(recorded.error().message)));

  v1::Unreached& place = add_place(places, v1::Unreached::KIND_BACKUP, directory, detail);
  if (numbers) {
    place.mutable_backups()->Assign(numbers->begin(), numbers->end());
    place.set_command(fmt::format("levee backup {} --keep 1", shell_word(directory)));
  }
}

void add_salvage_copies(const std::filesystem::path& folder, Places& places) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error); entry != end(entry);
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (const auto [kind, number] = cut_at(name, '-');
        kind == "damaged" && parse_number<int>(number)) {
      add_place(places, v1::Unreached::KIND_COPY, entry->path(),
                "A salvage kept this copy of the store, which no erasure changes.")
          .set_command("rm -r " + shell_word(entry->path()));
    }
  }
}

Result<> add_abandoned_keyspace(stores::Opener& opener, const Clock& clock,
                                const std::filesystem::path& folder, Places& places) {
  const auto store = LEVEE_TRY(stores::open_notes(opener, folder));
  const v1::MigrationRecord record =
      LEVEE_TRY(stores::run_blocking(migration::read_record(*store)));
  if (record.stage() != v1::MigrationRecord::STAGE_ENDED) {
    return {};
  }

  if (const auto statement = stores::old_stores_of(opener, clock)->drop_statement(record)) {
    add_place(places, v1::Unreached::KIND_COPY,
              migration::url_of(record, !record.primary_is_target()),
              "A migration gave this keyspace up. It holds the data unless it has been dropped.")
        .set_command("cqlsh -e " + shell_word(*statement));
  }
  return {};
}

Result<> add_foundationdb_tiers(stores::Opener& opener, Places& places) {
  const v1::StoreLayout layout = LEVEE_TRY(stores::recorded_layout(opener));

  for (const v1::StoreLayout::Tier& tier : layout.tiers()) {
    if (tier.url().starts_with(fdb::kUrlScheme)) {
      const fdb::Url url = LEVEE_TRY(fdb::parse_url(tier.url()));
      add_place(places, v1::Unreached::KIND_ENGINE, url.name(),
                "The jobs' keys are cleared, but FoundationDB's files keep the bytes until it "
                "reuses their pages. The command has it replace each storage server in turn, "
                "until it is set to 0 again. It doesn't reach the transaction logs or "
                "FoundationDB's backups.")
          .set_command(fmt::format("fdbcli -C {} --exec 'configure perpetual_storage_wiggle=1'",
                                   shell_word(url.cluster_file)));
    }
  }
  return {};
}

}  // namespace

Result<Places> find_unreached(stores::Opener& opener, const Clock& clock,
                              const v1::Erasure& erasure, const BackupDirectories& directories) {
  Places places;
  for (const auto& [directory, recorded] : directories) {
    add_backups(directory, recorded, places);
  }
  for (const auto& [folder, database] : opener.open_folders()) {
    add_salvage_copies(folder, places);
    LEVEE_TRY(add_abandoned_keyspace(opener, clock, folder, places));
  }

  const bool erases_jobs = erasure.has_account() && !erasure.has_user_sha256();
  if (erases_jobs) {
    LEVEE_TRY(add_foundationdb_tiers(opener, places));
  }
  return places;
}

}  // namespace levee::maintenance
