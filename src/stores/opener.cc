#include "stores/opener.h"

#include <spdlog/spdlog.h>

#include "base/loop.h"
#include "base/text.h"
#include "engines/cql/messages/message_store.h"
#include "engines/cql/scan/foreign_table.h"
#include "engines/fdb/fdb_kv.h"
#include "engines/opensearch/opensearch_index.h"
#include "engines/rocksdb/database.h"
#include "engines/rocksdb/kv/rocks_kv.h"
#include "engines/rocksdb/messages/message_store.h"
#include "engines/tantivy/tantivy_index.h"
#include "queue/format/upgrade.h"
#include "stores/data_folder.h"
#include "stores/search_folder.h"
#include "stores/url.h"

namespace levee::stores {
namespace {

Result<std::filesystem::path> folder_in(std::string_view url, bool may_create) {
  std::filesystem::path folder = *folder_of(url);
  if (!may_create && !is_store(folder)) {
    return fail(Code::kFailedPrecondition, "there is no Levee store in {}", folder.string());
  }
  return folder;
}

}  // namespace

Opener::Opener(Settings settings, Clock& clock, Metrics& metrics, const FolderOptions& options)
    : settings_(std::move(settings)),
      clock_(clock),
      metrics_(metrics),
      memory_(std::make_shared<rocks::MemoryBudget>(
          options.memory_bytes.value_or(rocks::MemoryBudget::kDefaultBytes))),
      is_read_only_(options.is_read_only),
      is_salvaging_(options.is_salvaging) {}

Result<std::string> Opener::resolve(std::string_view url) const {
  LEVEE_TRY(check_message_url(url));
  if (url.empty() || url.starts_with(kRocksScheme)) {
    const std::string_view folder = url.empty() ? settings_.data : url.substr(kRocksScheme.size());
    return url_of_folder(LEVEE_TRY(full_path(folder)));
  }
  return std::string(url);
}

Result<std::unique_ptr<messages::MessageStore>> Opener::open_messages(std::string_view url,
                                                                      bool may_create) {
  auto store = LEVEE_TRY(open_message_engine(url, may_create));

  const std::scoped_lock lock(mutex_);
  message_urls_.emplace(url);
  return store;
}

std::set<std::string> Opener::opened_message_urls() {
  const std::scoped_lock lock(mutex_);
  return message_urls_;
}

Result<std::unique_ptr<messages::MessageStore>> Opener::open_message_engine(std::string_view url,
                                                                            bool may_create) {
  if (url.starts_with(cql::kUrlScheme)) {
    const cql::Url parsed = LEVEE_TRY(cql::parse_url(url));
    Loops loops(1);
    return block_on(loops.at(0),
                    cql::open_message_store(parsed, settings_.options_for(parsed), metrics_));
  }

  return rocks::open_message_store(LEVEE_TRY(open_folder(LEVEE_TRY(folder_in(url, may_create)))));
}

Result<std::string> Opener::resolve_queue(std::string_view url) const {
  LEVEE_TRY(check_queue_url(url));
  return url.empty() || url.starts_with(kRocksScheme) ? resolve(url) : std::string(url);
}

Result<std::unique_ptr<kv::Kv>> Opener::open_queue(std::string_view url, bool may_create) {
  std::unique_ptr<kv::Kv> kv = LEVEE_TRY(open_queue_engine(url, may_create));

  const auto announce = [url](std::size_t format) {
    spdlog::info("upgrading the queue's records in {} to format {}", printable(url), format);
  };
  Loops loops(1);
  LEVEE_TRY(block_on(loops.at(0), queue::upgrade_records(*kv, {.on_step = announce})));
  return kv;
}

Result<std::unique_ptr<kv::Kv>> Opener::open_queue_engine(std::string_view url, bool may_create) {
  if (url.starts_with(fdb::kUrlScheme)) {
    return fdb::open_kv(LEVEE_TRY(fdb::parse_url(url)), metrics_,
                        std::filesystem::path(settings_.data) / "foundationdb");
  }

  const std::filesystem::path folder = LEVEE_TRY(folder_in(url, may_create));
  return std::make_unique<rocks::RocksKv>(LEVEE_TRY(open_folder(folder)));
}

Result<std::unique_ptr<messages::ForeignTable>> Opener::open_foreign_table(
    std::string_view url, std::string table, std::map<std::string, std::string> mapping) {
  Loops loops(1);
  return block_on(loops.at(0),
                  cql::open_foreign_table(LEVEE_TRY(cql::parse_url(url)), settings_.cql,
                                          std::move(table), std::move(mapping), metrics_));
}

Result<std::unique_ptr<search::Index>> Opener::make_search_index(std::size_t memory_bytes,
                                                                 std::stop_token shutdown) const {
  if (settings_.search_url.empty()) {
    return tantivy::make_index({search_folder(LEVEE_TRY(full_path(settings_.data))), memory_bytes});
  }

  auto index =
      opensearch::make_index({settings_.search_url, settings_.search_tls_ca, std::move(shutdown)});
  if (!index) {
    return fail(index.error().code, "--search: {}", index.error().message);
  }
  return index;
}

void Opener::shrink_cache(std::size_t bytes) {
  rocksdb::Cache& cache = *memory_->cache();
  cache.SetCapacity(cache.GetCapacity() - std::min(bytes, cache.GetCapacity()));
}

Result<std::shared_ptr<rocks::Database>> Opener::open_folder(const std::filesystem::path& folder) {
  const std::scoped_lock lock(mutex_);

  std::shared_ptr<rocks::Database>& database = folders_[LEVEE_TRY(full_path(folder))];
  if (!database) {
    database = LEVEE_TRY(rocks::Database::open(
        folder, clock_,
        {.memory = memory_, .is_read_only = is_read_only_, .is_salvaging = is_salvaging_}));
  }
  return database;
}

bool Opener::has_open(const std::filesystem::path& folder) {
  const std::scoped_lock lock(mutex_);
  const auto found = folders_.find(full_path(folder).value_or(folder));
  return found != folders_.end() && found->second != nullptr;
}

std::map<std::filesystem::path, std::shared_ptr<rocks::Database>> Opener::open_folders() {
  const std::scoped_lock lock(mutex_);
  auto open = folders_;
  std::erase_if(open, [](const auto& folder) { return folder.second == nullptr; });
  return open;
}

}  // namespace levee::stores
