#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/clock.h"
#include "base/flag.h"
#include "base/metrics.h"
#include "engines/cql/options.h"
#include "messages/store.h"

namespace levee::kv {
class Kv;
}

namespace levee::rocks {
class Database;
class MemoryBudget;
}  // namespace levee::rocks

namespace levee::server {

struct StoreSettings {
  Flags flags();

  std::string data = "data";
  std::string messages_url;  // Empty for the embedded store under `data`.
  cql::Access cql;
  std::string memory;  // Empty for the default.
};

// The same for every way to spell one folder.
Result<std::filesystem::path> full_path(const std::filesystem::path& folder);

bool is_store(const std::filesystem::path& folder);

// Between an embedded store's folder and its URL. Other stores have no folder.
std::string url_of_folder(const std::filesystem::path& folder);
std::optional<std::filesystem::path> folder_of(std::string_view url);

// How embedded stores are opened.
struct FolderOptions {
  std::optional<std::size_t> memory_bytes;  // For all of them together.
  bool is_read_only = false;
  bool is_salvaging = false;
};

// Opens stores by their URLs. This is the only place that knows which engines there are.
// Its calls block, so not for a loop's thread. Thread-safe.
class Stores {
 public:
  Stores(StoreSettings settings, Clock& clock, Metrics& metrics, const FolderOptions& options = {});

  const StoreSettings& settings() const { return settings_; }

  // Checks a message store's URL, and makes a folder in it absolute. Empty means the one under
  // --data.
  Result<std::string> resolve(std::string_view url) const;

  // Takes a resolved URL.
  Result<std::unique_ptr<messages::MessageStore>> open_messages(std::string_view url,
                                                                bool may_create);

  // Every one that `open_messages` has opened.
  std::set<std::string> opened_message_urls();

  // As `resolve` and `open_messages`, for a database of the job queue. Open each only once at a
  // time.
  Result<std::string> resolve_queue(std::string_view url) const;
  Result<std::unique_ptr<kv::Kv>> open_queue(std::string_view url, bool may_create);

  // `mapping` gives the column of a message's field.
  Result<std::unique_ptr<messages::ForeignTable>> open_foreign_table(
      std::string_view url, std::string table, std::map<std::string, std::string> mapping);

  // Whatever is stored in one folder shares one database.
  Result<std::shared_ptr<rocks::Database>> open_folder(const std::filesystem::path& folder);
  bool has_open(const std::filesystem::path& folder);

 private:
  Result<std::unique_ptr<messages::MessageStore>> open_message_engine(std::string_view url,
                                                                      bool may_create);

  StoreSettings settings_;
  Clock& clock_;
  Metrics& metrics_;
  std::shared_ptr<rocks::MemoryBudget> memory_;
  bool is_read_only_;
  bool is_salvaging_;

  std::mutex mutex_;
  std::set<std::string> message_urls_;
  std::map<std::filesystem::path, std::shared_ptr<rocks::Database>> folders_;
};

}  // namespace levee::server
