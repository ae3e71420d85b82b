#include "server/layout.h"

#include <spdlog/spdlog.h>

#include "base/loop.h"
#include "base/text.h"
#include "engines/rocksdb/kv/table_reader.h"
#include "engines/rocksdb/messages/message_store.h"
#include "kv/codec.h"
#include "migration/record.h"
#include "queue/directory/directory.h"
#include "queue/directory/identity.h"
#include "queue/storage/keys.h"

namespace levee::server {
namespace {

constexpr std::string_view kLayoutShelf = "layout";

template <class T>
T wait_for(Task<T> task) {
  Loops loops(1);
  return block_on(loops.at(0), std::move(task));
}

// The notes of an embedded store.
Result<std::unique_ptr<messages::MessageStore>> open_notes(Stores& stores,
                                                           const std::filesystem::path& folder) {
  return rocks::open_message_store(LEVEE_TRY(stores.open_folder(folder)));
}

Result<v1::StoreLayout> read_layout(messages::MessageStore& store) {
  const auto notes = LEVEE_TRY(wait_for(store.read_notes(kLayoutShelf, "", 1)));

  v1::StoreLayout layout;
  if (!notes.empty() && !layout.ParseFromString(notes.front().bytes)) {
    return fail(Code::kFailedPrecondition, "the data folder's note of its stores is damaged");
  }
  return layout;
}

Result<> write_layout(messages::MessageStore& store, const v1::StoreLayout& layout) {
  const messages::Note note{"stores", layout.SerializeAsString()};
  return wait_for(store.keep_notes(kLayoutShelf, {&note, 1}, Time()));
}

// The other store of a migration, unless that has ended in favour of this one.
std::optional<std::string> needed_partner(const v1::MigrationRecord& record) {
  const bool has_ended = record.stage() == v1::MigrationRecord::STAGE_NONE ||
                         record.stage() == v1::MigrationRecord::STAGE_ENDED;
  if (has_ended && record.is_in_target() == record.truth_is_target()) {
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

class HoldingsSearch {
 public:
  explicit HoldingsSearch(Stores& stores) : stores_(stores) {}

  Result<Holdings> run() {
    const std::string own_url = LEVEE_TRY(stores_.resolve(""));
    found_.folders = {*folder_of(own_url)};
    const v1::StoreLayout layout = LEVEE_TRY(noted_layout(stores_));

    LEVEE_TRY(follow_messages(layout.messages_url().empty() ? own_url : layout.messages_url()));
    for (const std::string& url : layout.migration_urls()) {
      // One that a migration gave up may have been deleted since.
      if (const auto folder = folder_of(url); folder && !is_store(*folder)) {
        found_.left_out.insert(url);
      } else {
        LEVEE_TRY(follow_messages(url));
      }
    }

    std::map<std::string, std::string> tiers = {{std::string(queue::kDefaultName), own_url}};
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
    LEVEE_TRY(stores_.open_folder(*folder));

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
        const auto store = LEVEE_TRY(open_notes(stores_, *folder));
        url = needed_partner(LEVEE_TRY(wait_for(migration::read_record(*store))));
      }
    }
    return {};
  }

  // The note can be older than a relocation, or than the Levee that first wrote one.
  Result<> check_all_tiers_known(const std::map<std::string, std::string>& tiers) {
    const auto folder = folder_of(tiers.at(std::string(queue::kDefaultName)));
    if (!folder) {
      return {};
    }

    rocks::TableReader reader(*LEVEE_TRY(stores_.open_folder(*folder)), rocks::read_options());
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

  Stores& stores_;
  Holdings found_;
  std::set<std::string> followed_;
};

}  // namespace

Result<> record_layout(Stores& stores, const QueueSettings& queue) {
  const std::string own_url = LEVEE_TRY(stores.resolve(""));
  const std::string messages_url = LEVEE_TRY(stores.resolve(stores.settings().messages_url));

  v1::StoreLayout layout;
  layout.set_messages_url(messages_url == own_url ? "" : messages_url);
  for (const std::string& url : stores.opened_message_urls()) {
    if (url != messages_url) {
      layout.add_migration_urls(url);
    }
  }
  for (const auto& [name, given] : LEVEE_TRY(queue.urls())) {
    if (const std::string url = LEVEE_TRY(stores.resolve_queue(given)); url != own_url) {
      v1::StoreLayout::Tier& tier = *layout.add_tiers();
      tier.set_name(name);
      tier.set_url(url);
    }
  }

  const auto store = LEVEE_TRY(open_notes(stores, *folder_of(own_url)));
  const v1::StoreLayout before = LEVEE_TRY(read_layout(*store));
  if (!before.messages_url().empty() && before.messages_url() != layout.messages_url()) {
    spdlog::warn("this data folder was last served with --messages {}, and now with {}",
                 before.messages_url(), messages_url);
  }
  if (before.SerializeAsString() == layout.SerializeAsString()) {
    return {};
  }
  LEVEE_TRY(write_layout(*store, layout));

  // So that a salvage finds the other stores even if the log is lost.
  LEVEE_TRY(stores.open_folder(stores.settings().data))->try_flush();
  return {};
}

Result<v1::StoreLayout> noted_layout(Stores& stores) {
  return read_layout(*LEVEE_TRY(open_notes(stores, stores.settings().data)));
}

Result<Holdings> find_holdings(Stores& stores) {
  return HoldingsSearch(stores).run();
}

Result<v1::StoreLayout> redirect_notes(Stores& stores, const NewUrls& new_urls) {
  const auto redirect = [&](std::string& url) {
    if (const auto moved = new_urls.find(url); moved != new_urls.end()) {
      url = moved->second;
    }
  };
  const auto store = LEVEE_TRY(open_notes(stores, stores.settings().data));

  v1::MigrationRecord record = LEVEE_TRY(wait_for(migration::read_record(*store)));
  if (record.stage() != v1::MigrationRecord::STAGE_NONE) {
    redirect(*record.mutable_source_url());
    redirect(*record.mutable_target_url());
    LEVEE_TRY(wait_for(migration::write_record(*store, record, record.is_in_target())));
  }

  v1::StoreLayout layout = LEVEE_TRY(read_layout(*store));
  redirect(*layout.mutable_messages_url());
  std::ranges::for_each(*layout.mutable_migration_urls(), redirect);
  for (v1::StoreLayout::Tier& tier : *layout.mutable_tiers()) {
    redirect(*tier.mutable_url());
  }
  LEVEE_TRY(write_layout(*store, layout));
  return layout;
}

}  // namespace levee::server
