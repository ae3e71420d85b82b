#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "base/clock.h"
#include "base/metrics.h"
#include "messages/store.h"
#include "stores/settings.h"

namespace levee::kv {
class Kv;
}

namespace levee::rocks {
class Database;
class MemoryBudget;
}  // namespace levee::rocks

namespace levee::search {
class Index;
}

namespace levee::stores {

// How embedded stores are opened.
struct FolderOptions {
  std::optional<std::size_t> memory_bytes;  // For all of them together. Absent for the default.
  bool is_read_only = false;
  bool is_salvaging = false;
};

// Opens stores by their URLs, and so chooses each one's engine. Its calls block, so don't make them
// on a loop's thread. Thread-safe.
class Opener {
 public:
  Opener(Settings settings, Clock& clock, Metrics& metrics, const FolderOptions& options = {});

  const Settings& settings() const { return settings_; }

  // Checks a message store's URL, and makes the folder in it absolute. An empty URL means the
  // embedded store under --data.
  Result<std::string> resolve(std::string_view url) const;

  // `url` must have been resolved.
  Result<std::unique_ptr<messages::MessageStore>> open_messages(std::string_view url,
                                                                bool may_create);

  // The URL of every store that `open_messages` has opened.
  std::set<std::string> opened_message_urls();

  // The same as `resolve` and `open_messages`, for a database of the job queue. Opening
  // upgrades its records. Don't open a database again while it is still open.
  Result<std::string> resolve_queue(std::string_view url) const;
  Result<std::unique_ptr<kv::Kv>> open_queue(std::string_view url, bool may_create);

  // `mapping` gives the table's column for each field of a message.
  Result<std::unique_ptr<messages::ForeignTable>> open_foreign_table(
      std::string_view url, std::string table, std::map<std::string, std::string> mapping);

  // The index of --search, or else the embedded one. It touches no file or server until it is used.
  // After `shutdown`, no call waits long for a server.
  Result<std::unique_ptr<search::Index>> make_search_index(std::size_t memory_bytes,
                                                           std::stop_token shutdown) const;

  // Takes memory from the embedded stores' cache, for another use. It doesn't block.
  void shrink_cache(std::size_t bytes);

  // All the stores in one folder share one database, which stays open as long as the opener lives.
  Result<std::shared_ptr<rocks::Database>> open_folder(const std::filesystem::path& folder);
  bool has_open(const std::filesystem::path& folder);
  std::map<std::filesystem::path, std::shared_ptr<rocks::Database>> open_folders();

  bool is_read_only() const { return is_read_only_; }

 private:
  Result<std::unique_ptr<messages::MessageStore>> open_message_engine(std::string_view url,
                                                                      bool may_create);
  Result<std::unique_ptr<kv::Kv>> open_queue_engine(std::string_view url, bool may_create);

  Settings settings_;
  Clock& clock_;
  Metrics& metrics_;
  std::shared_ptr<rocks::MemoryBudget> memory_;
  bool is_read_only_;
  bool is_salvaging_;

  std::mutex mutex_;
  std::set<std::string> message_urls_;
  std::map<std::filesystem::path, std::shared_ptr<rocks::Database>> folders_;
};

}  // namespace levee::stores
