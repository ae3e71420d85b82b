#include "server/old_stores.h"

#include <spdlog/spdlog.h>

#include "base/loop.h"
#include "engines/rocksdb/messages/history_drop.h"
#include "engines/rocksdb/messages/message_store.h"
#include "migration/journal.h"
#include "migration/record.h"

namespace levee::server {
namespace {

using migration::Record;

Result<Record> record_in(const std::shared_ptr<rocks::Database>& database) {
  const auto store = LEVEE_TRY(rocks::open_message_store(database));
  Loops reader(1);
  return block_on(reader.at(0), migration::read_record(*store));
}

// A later record means that this node serves a restored copy, and the store is the original's.
bool is_left_behind(const Record& theirs, const Record& ended) {
  return theirs.lineage() == ended.lineage() && theirs.epoch() <= ended.epoch() &&
         theirs.is_in_target() != theirs.truth_is_target();
}

class NodesOldStores final : public migration::OldStores {
 public:
  NodesOldStores(Stores& stores, const Clock& clock) : stores_(stores), clock_(clock) {}

  Result<> drop_history(const Record& ended) override {
    std::set<std::string> waiting = stores_.opened_message_urls();
    waiting.insert({LEVEE_TRY(stores_.resolve("")), ended.source_url(), ended.target_url()});

    Result<> outcome;
    for (std::set<std::string> seen; !waiting.empty();) {
      const std::string url = waiting.extract(waiting.begin()).value();
      const std::optional<std::filesystem::path> folder = folder_of(url);
      if (!seen.insert(url).second || !folder || !is_store(*folder)) {
        continue;
      }

      if (const Result<> dropped = drop_if_left_behind(*folder, ended, waiting); !dropped) {
        outcome = fail(Code::kUnavailable, "the old history in {} can't be dropped yet: {}", url,
                       dropped.error().message);
      }
    }
    return outcome;
  }

  std::optional<std::string> drop_statement(const Record& ended) const override {
    const Result<cql::Url> url = cql::parse_url(migration::url_of(ended, !ended.truth_is_target()));
    return url ? std::optional(fmt::format("DROP KEYSPACE \"{}\";", url->keyspace)) : std::nullopt;
  }

 private:
  // Adds the stores that the folder's record names to `waiting`.
  Result<> drop_if_left_behind(const std::filesystem::path& folder, const Record& ended,
                               std::set<std::string>& waiting) {
    auto database = borrow(folder, /*is_read_only=*/true);
    if (!database && database.error().code == Code::kFailedPrecondition) {
      return {};  // It is another Levee's, which will see to it.
    }

    const Record theirs = LEVEE_TRY(record_in(LEVEE_TRY(database)));
    if (!is_left_behind(theirs, ended)) {
      return {};
    }
    waiting.insert({theirs.source_url(), theirs.target_url()});
    if (!rocks::has_history(**database)) {
      return {};
    }

    database->reset();
    LEVEE_TRY(rocks::drop_history(*LEVEE_TRY(borrow(folder, /*is_read_only=*/false)),
                                  migration::kShelfPrefixes));
    spdlog::info("dropped the history that a migration left in {}", folder.string());
    return {};
  }

  // A folder that the node has no other use for is closed again, so that it can be removed.
  Result<std::shared_ptr<rocks::Database>> borrow(const std::filesystem::path& folder,
                                                  bool is_read_only) {
    if (stores_.has_open(folder)) {
      return stores_.open_folder(folder);
    }
    return rocks::Database::open(folder, clock_, {.is_read_only = is_read_only});
  }

  Stores& stores_;
  const Clock& clock_;
};

}  // namespace

std::unique_ptr<migration::OldStores> old_stores_of(Stores& stores, const Clock& clock) {
  return std::make_unique<NodesOldStores>(stores, clock);
}

}  // namespace levee::server
