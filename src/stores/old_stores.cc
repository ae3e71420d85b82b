#include "stores/old_stores.h"

#include <spdlog/spdlog.h>

#include "engines/cql/options.h"
#include "engines/rocksdb/messages/history_drop.h"
#include "engines/rocksdb/messages/message_store.h"
#include "migration/repair/journal.h"
#include "migration/routing/record.h"
#include "stores/data_folder.h"
#include "stores/embedded_notes.h"
#include "stores/url.h"

namespace levee::stores {
namespace {

using migration::MigrationRecord;

Result<MigrationRecord> record_in(const std::shared_ptr<rocks::Database>& database) {
  const auto store = LEVEE_TRY(rocks::open_message_store(database));
  return run_blocking(migration::read_record(*store));
}

// If the store's record is the later one, this node serves a restored copy, and the store belongs
// to the original.
bool is_abandoned(const MigrationRecord& theirs, const MigrationRecord& ended) {
  return theirs.lineage() == ended.lineage() && theirs.epoch() <= ended.epoch() &&
         theirs.is_in_target() != theirs.primary_is_target();
}

class LocalOldStores final : public migration::OldStores {
 public:
  LocalOldStores(Opener& opener, const Clock& clock) : opener_(opener), clock_(clock) {}

  Result<> drop_history(const MigrationRecord& ended) override {
    std::set<std::string> to_visit = opener_.opened_message_urls();
    to_visit.insert({LEVEE_TRY(opener_.resolve("")), ended.source_url(), ended.target_url()});

    Result<> outcome;
    for (std::set<std::string> seen; !to_visit.empty();) {
      const std::string url = to_visit.extract(to_visit.begin()).value();
      const std::optional<std::filesystem::path> folder = folder_of(url);
      if (!seen.insert(url).second || !folder || !is_store(*folder)) {
        continue;
      }

      if (const Result<> dropped = drop_if_abandoned(*folder, ended, to_visit); !dropped) {
        outcome = fail(Code::kUnavailable, "the old history in {} can't be dropped yet: {}", url,
                       dropped.error().message);
      }
    }
    return outcome;
  }

  std::optional<std::string> drop_statement(const MigrationRecord& ended) const override {
    const Result<cql::Url> url =
        cql::parse_url(migration::url_of(ended, !ended.primary_is_target()));
    return url ? std::optional(fmt::format("DROP KEYSPACE \"{}\";", url->keyspace)) : std::nullopt;
  }

 private:
  // Adds the stores that the folder's record names to `to_visit`.
  Result<> drop_if_abandoned(const std::filesystem::path& folder, const MigrationRecord& ended,
                             std::set<std::string>& to_visit) {
    auto database = open_temporarily(folder, /*is_read_only=*/true);
    if (!database && database.error().code == Code::kFailedPrecondition) {
      return {};  // It belongs to another Levee, which will drop the history itself.
    }

    const MigrationRecord theirs = LEVEE_TRY(record_in(LEVEE_TRY(database)));
    if (!is_abandoned(theirs, ended)) {
      return {};
    }
    to_visit.insert({theirs.source_url(), theirs.target_url()});
    if (!rocks::has_history(**database)) {
      return {};
    }

    database->reset();
    LEVEE_TRY(rocks::drop_history(*LEVEE_TRY(open_temporarily(folder, /*is_read_only=*/false)),
                                  migration::kJournalNamespacePrefixes));
    spdlog::info("dropped the history that a migration left in {}", folder.string());
    return {};
  }

  // A folder that the node has no other use for is closed again, so that it can be removed.
  Result<std::shared_ptr<rocks::Database>> open_temporarily(const std::filesystem::path& folder,
                                                            bool is_read_only) {
    if (opener_.has_open(folder)) {
      return opener_.open_folder(folder);
    }
    return rocks::Database::open(folder, clock_, {.is_read_only = is_read_only});
  }

  Opener& opener_;
  const Clock& clock_;
};

}  // namespace

bool is_primary_store(const std::shared_ptr<rocks::Database>& database) {
  const Result<MigrationRecord> record = record_in(database);
  return record && record->is_in_target() == record->primary_is_target();
}

std::unique_ptr<migration::OldStores> old_stores_of(Opener& opener, const Clock& clock) {
  return std::make_unique<LocalOldStores>(opener, clock);
}

}  // namespace levee::stores
