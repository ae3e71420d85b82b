#include "stores/layout.h"

#include <spdlog/spdlog.h>

#include "engines/rocksdb/database.h"
#include "migration/routing/record.h"
#include "stores/embedded_notes.h"

namespace levee::stores {
namespace {

constexpr std::string_view kLayoutNamespace = "layout";

Result<v1::StoreLayout> read_layout(messages::MessageStore& store) {
  const auto notes = LEVEE_TRY(run_blocking(store.read_notes(kLayoutNamespace, "", 1)));

  v1::StoreLayout layout;
  if (!notes.empty() && !layout.ParseFromString(notes.front().bytes)) {
    return fail(Code::kFailedPrecondition, "the data folder's note of its stores is damaged");
  }
  return layout;
}

Result<> write_layout(messages::MessageStore& store, const v1::StoreLayout& layout) {
  const messages::Note note{"stores", layout.SerializeAsString()};
  return run_blocking(store.write_notes(kLayoutNamespace, {&note, 1}, Time()));
}

}  // namespace

Result<> record_layout(Opener& opener, const TierUrls& tiers) {
  const std::string own_url = LEVEE_TRY(opener.resolve(""));
  const std::string messages_url = LEVEE_TRY(opener.resolve(opener.settings().messages_url));

  v1::StoreLayout layout;
  layout.set_messages_url(messages_url == own_url ? "" : messages_url);
  for (const std::string& url : opener.opened_message_urls()) {
    if (url != messages_url) {
      layout.add_migration_urls(url);
    }
  }
  for (const auto& [name, given] : tiers) {
    if (const std::string url = LEVEE_TRY(opener.resolve_queue(given)); url != own_url) {
      v1::StoreLayout::Tier& tier = *layout.add_tiers();
      tier.set_name(name);
      tier.set_url(url);
    }
  }

  const auto store = LEVEE_TRY(open_notes(opener, *folder_of(own_url)));
  const v1::StoreLayout before = LEVEE_TRY(read_layout(*store));
  if (!before.messages_url().empty() && before.messages_url() != layout.messages_url()) {
    spdlog::warn("this data folder was last served with --messages {}, and now with {}",
                 before.messages_url(), messages_url);
  }
  if (before.SerializeAsString() == layout.SerializeAsString()) {
    return {};
  }
  LEVEE_TRY(write_layout(*store, layout));

  // Flush, so that a salvage finds the other stores even if the log is lost.
  LEVEE_TRY(opener.open_folder(opener.settings().data))->try_flush();
  return {};
}

Result<v1::StoreLayout> recorded_layout(Opener& opener) {
  return read_layout(*LEVEE_TRY(open_notes(opener, opener.settings().data)));
}

Result<v1::StoreLayout> redirect_notes(Opener& opener, const NewUrls& new_urls) {
  const auto redirect = [&](std::string& url) {
    if (const auto moved = new_urls.find(url); moved != new_urls.end()) {
      url = moved->second;
    }
  };
  const auto store = LEVEE_TRY(open_notes(opener, opener.settings().data));

  v1::MigrationRecord record = LEVEE_TRY(run_blocking(migration::read_record(*store)));
  if (record.stage() != v1::MigrationRecord::STAGE_NONE) {
    redirect(*record.mutable_source_url());
    redirect(*record.mutable_target_url());
    LEVEE_TRY(run_blocking(migration::write_record(*store, record, record.is_in_target())));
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

}  // namespace levee::stores
