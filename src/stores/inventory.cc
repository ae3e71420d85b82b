#include "stores/inventory.h"

#include "base/text.h"
#include "engines/rocksdb/kv/table_reader.h"
#include "kv/codec.h"
#include "migration/routing/record.h"
#include "queue/directory/directory.h"
#include "queue/directory/identity.h"
#include "queue/storage/keys.h"
#include "stores/data_folder.h"
#include "stores/embedded_notes.h"
#include "stores/layout.h"
#include "stores/queue_view.h"
#include "stores/url.h"

namespace levee::stores {
namespace {

// The other store of a migration, unless that has ended in favour of this one.
std::optional<std::string> other_store_in_use(const v1::MigrationRecord& record) {
  const bool has_ended = record.stage() == v1::MigrationRecord::STAGE_NONE ||
                         record.stage() == v1::MigrationRecord::STAGE_ENDED;
  if (has_ended && record.is_in_target() == record.primary_is_target()) {
    return std::nullopt;
  }
  return migration::url_of(record, !record.is_in_target());
}

// The tiers that the directory in this database knows to have accounts.
std::set<std::string> tiers_in_use(kv::Reader& directory) {
  std::set<std::string> tiers;
  for (const queue::Shard& shard : queue::read_shards(directory)) {
    if (shard.accounts > 0) {
      tiers.insert(shard.record.tier);
    }
  }
  return tiers;
}

class InventoryBuilder {
 public:
  explicit InventoryBuilder(Opener& opener) : opener_(opener) {}

  Result<StoreInventory> run() {
    const std::string own_url = LEVEE_TRY(opener_.resolve(""));
    found_.folders = {*folder_of(own_url)};
    const v1::StoreLayout layout = LEVEE_TRY(recorded_layout(opener_));

    LEVEE_TRY(follow_messages(layout.messages_url().empty() ? own_url : layout.messages_url()));
    for (const std::string& url : layout.migration_urls()) {
      // A store that a migration abandoned may have been deleted since.
      if (const auto folder = folder_of(url); folder && !is_store(*folder)) {
        found_.left_out.insert(url);
      } else {
        LEVEE_TRY(follow_messages(url));
      }
    }

    TierUrls tiers = {{std::string(queue::kDefaultName), own_url}};
    for (const v1::StoreLayout::Tier& tier : layout.tiers()) {
      tiers[tier.name()] = tier.url();
    }
    for (const auto& [tier, url] : tiers) {
      LEVEE_TRY(add(url));
    }
    LEVEE_TRY(check_all_tiers_known(tiers));
    return found_;
  }

 private:
  Result<> add(const std::string& url) {
    const std::optional<std::filesystem::path> folder = folder_of(url);
    if (!folder) {
      found_.left_out.insert(url);
      return {};
    }

    if (!is_store(*folder)) {
      return fail(Code::kFailedPrecondition,
                  "the store was last served with {}, and there is no Levee store there", url);
    }
    LEVEE_TRY(opener_.open_folder(*folder));

    found_.has_embedded_store = true;
    if (std::ranges::find(found_.folders, *folder) == found_.folders.end()) {
      found_.folders.push_back(*folder);
    }
    return {};
  }

  Result<> follow_messages(const std::string& first_url) {
    for (std::optional<std::string> url = first_url; url && followed_.insert(*url).second;) {
      LEVEE_TRY(add(*url));
      if (const std::optional<std::filesystem::path> folder = folder_of(*url)) {
        const auto store = LEVEE_TRY(open_notes(opener_, *folder));
        url = other_store_in_use(LEVEE_TRY(run_blocking(migration::read_record(*store))));
      }
    }
    return {};
  }

  // The layout may predate a relocation, or be missing because an older Levee recorded none.
  Result<> check_all_tiers_known(const TierUrls& tiers) {
    const auto folder = folder_of(tiers.at(std::string(queue::kDefaultName)));
    if (!folder) {
      return {};
    }

    const auto view = LEVEE_TRY(QueueView::open(*LEVEE_TRY(opener_.open_folder(*folder))));
    kv::Reader& reader = view->reader();

    std::set<std::string> unknown;
    LEVEE_TRY(rocks::catch_abort([&] {
      unknown = tiers_in_use(reader);
      std::erase_if(unknown, [&](const std::string& tier) { return tiers.contains(tier); });

      const auto identity = kv::load<queue::Identity>(reader, queue::keys::identity());
      if (identity.state == queue::Identity::State::kRetired) {
        unknown.insert(identity.tier);
      }
    }));

    if (!unknown.empty()) {
      return fail(Code::kFailedPrecondition,
                  "the store doesn't know where tier {} is: serve it once with its --queue flags",
                  quote(*unknown.begin()));
    }
    return {};
  }

  Opener& opener_;
  StoreInventory found_;
  std::set<std::string> followed_;
};

}  // namespace

Result<StoreInventory> take_inventory(Opener& opener) {
  return InventoryBuilder(opener).run();
}

}  // namespace levee::stores
