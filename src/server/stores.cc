#include "server/stores.h"

#include "base/loop.h"
#include "base/text.h"
#include "engines/cql/message_store.h"
#include "engines/rocksdb/database.h"
#include "engines/rocksdb/message_store.h"

namespace levee::server {
namespace {

constexpr std::string_view kRocksScheme = "rocksdb:";

}  // namespace

Flags StoreSettings::flags() {
  const Flags own = {
      setting("--data", &data, "The folder of the embedded store"),
      setting("--messages", &messages_url,
              "Where messages are stored instead: rocksdb:DIR or cql://HOST/KEYSPACE"),
  };
  return own + cql.flags();
}

Result<std::unique_ptr<messages::MessageStore>> Stores::open_messages(std::string_view url) {
  if (url.empty()) {
    return rocks::open_message_store(LEVEE_TRY(open_folder(settings_.data)));
  }
  if (url.starts_with(kRocksScheme)) {
    return rocks::open_message_store(LEVEE_TRY(open_folder(url.substr(kRocksScheme.size()))));
  }
  if (url.starts_with(cql::kUrlScheme)) {
    Loops opener(1);
    return block_on(opener.at(0), cql::open_message_store(LEVEE_TRY(cql::parse_url(url)),
                                                          settings_.cql, metrics_));
  }

  // What follows the scheme may hold a password.
  return invalid("a message store's URL must be rocksdb:DIR or cql://HOST/KEYSPACE, not {}",
                 quote(url.substr(0, url.find(':'))));
}

Result<std::shared_ptr<rocks::Database>> Stores::open_folder(const std::filesystem::path& folder) {
  if (folder.empty()) {
    return invalid("the data directory's name is empty");
  }

  std::shared_ptr<rocks::Database>& database = folders_[absolute(folder / "").lexically_normal()];
  if (!database) {
    database = LEVEE_TRY(rocks::Database::open(folder, clock_));
  }
  return database;
}

}  // namespace levee::server
