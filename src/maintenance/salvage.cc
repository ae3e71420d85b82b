#include "maintenance/salvage.h"

#include "base/loop.h"
#include "base/random.h"
#include "base/text.h"
#include "engines/rocksdb/check/recount.h"
#include "engines/rocksdb/files/format_file.h"
#include "engines/rocksdb/kv/table_reader.h"
#include "engines/rocksdb/salvage/damaged_copy.h"
#include "engines/rocksdb/salvage/file_salvage.h"
#include "queue/check/audit.h"
#include "queue/salvage/indexes.h"
#include "queue/salvage/placement.h"
#include "queue/storage/keys.h"
#include "stores/data_folder.h"
#include "stores/inventory.h"
#include "stores/layout.h"
#include "stores/old_stores.h"
#include "stores/queue_view.h"
#include "stores/search_folder.h"
#include "stores/url.h"

namespace levee::maintenance {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxListedLosses = 1000;

using stores::TierUrls;

class Salvage {
 public:
  Salvage(const std::string& data, v1::SalvageReport& report)
      : opener_({.data = data}, clock_, metrics_, {.is_salvaging = true}), report_(report) {}

  Result<> run(const std::vector<std::string>& extra_tiers) {
    const std::string own_url = LEVEE_TRY(opener_.resolve(""));
    LEVEE_TRY(salvage_folder(own_url));
    LEVEE_TRY(stores::invalidate_search_index(opener_.settings().data));

    const v1::StoreLayout layout = LEVEE_TRY(stores::recorded_layout(opener_));
    LEVEE_TRY(salvage_folder(layout.messages_url()));
    for (const std::string& url : layout.migration_urls()) {
      // A store that a migration abandoned may have been deleted since.
      if (stores::is_store(stores::folder_of(url).value_or(""))) {
        LEVEE_TRY(salvage_folder(url));
      }
    }

    TierUrls tiers = {{std::string(queue::kDefaultName), own_url}};
    for (const v1::StoreLayout::Tier& tier : layout.tiers()) {
      tiers[tier.name()] = tier.url();
    }
    for (const auto& [name, url] : LEVEE_TRY(stores::parse_tier_urls(extra_tiers))) {
      tiers[name] = LEVEE_TRY(opener_.resolve_queue(url));
    }
    for (const auto& [name, url] : tiers) {
      LEVEE_TRY(salvage_folder(url));
    }

    if (LEVEE_TRY(needs_rebuild(tiers))) {
      LEVEE_TRY(rebuild_queue(tiers));
    }
    for (const auto& [path, folder] : folders_) {
      LEVEE_TRY(rocks::mark_finished_salvage(path));
    }

    // Report what is still missing, such as a whole folder to which the messages were migrated.
    if (const Result<stores::StoreInventory> inventory = stores::take_inventory(opener_);
        !inventory) {
      reporter(opener_.settings().data)(inventory.error().message);
    }
    return {};
  }

  // Only the folders that have been changed need their copies.
  void remove_unneeded_copies() {
    for (const auto& [path, folder] : folders_) {
      if (std::error_code ignored; !folder.is_changed) {
        fs::remove_all(folder.copy, ignored);
      } else {
        report_.add_copies(folder.copy.string());
      }
    }
  }

 private:
  struct Folder {
    fs::path copy;
    bool is_changed = false;
  };

  rocks::ProblemCallback reporter(std::string place) {
    return [this, place = std::move(place)](const std::string& loss) {
      report_.set_loss_count(report_.loss_count() + 1);
      if (report_.losses_size() < kMaxListedLosses) {
        report_.add_losses(printable(place + ": " + loss));
      }
    };
  }

  // Skips a store that isn't embedded, or that has been salvaged already.
  Result<> salvage_folder(const std::string& url) {
    const std::optional<fs::path> path = stores::folder_of(url);
    if (!path || folders_.contains(*path)) {
      return {};
    }
    if (!LEVEE_TRY(rocks::check_format(*path))) {
      return fail(Code::kNotFound, "there is no Levee store in {}", path->string());
    }

    const fs::path copy = LEVEE_TRY(rocks::keep_damaged_copy(*path));
    Folder& folder = folders_[*path] = {copy, rocks::has_unfinished_salvage(*path)};
    report_.add_folders(path->string());

    const rocks::ProblemCallback report = reporter(*path);
    if (folder.is_changed) {
      report("an earlier salvage was cut short: `levee check` on its copy says what was damaged");
    }

    const Result<bool> is_replaced = rocks::salvage_files(*path, clock_, report);
    folder.is_changed |= rocks::has_unfinished_salvage(*path);
    LEVEE_TRY(is_replaced);

    const rocks::ProblemCallback report_change = [&](const std::string& loss) {
      folder.is_changed = true;
      report(loss);
    };
    const std::shared_ptr<rocks::Database> database = LEVEE_TRY(opener_.open_folder(*path));
    LEVEE_TRY(rocks::erase_damaged_message_records(*database, report_change));
    return stores::is_primary_store(database) ? rocks::repair_summaries(*database, report_change)
                                              : Result<>();
  }

  // A queue that is wholly in a cluster is left alone: other servers may be using it.
  Result<bool> needs_rebuild(const TierUrls& tiers) {
    bool is_needed = false;
    const auto note_problem = [&](const std::string& /*problem*/) { is_needed = true; };

    std::vector<std::unique_ptr<stores::QueueView>> queues;
    std::vector<kv::Reader*> readers;
    for (const auto& [name, url] : tiers) {
      if (const std::optional<fs::path> path = stores::folder_of(url)) {
        is_needed |= rocks::has_unfinished_salvage(*path);
        rocks::Database& database = *LEVEE_TRY(opener_.open_folder(*path));
        queues.push_back(LEVEE_TRY(stores::QueueView::open(database)));
        readers.push_back(&queues.back()->reader());
      }
    }

    const Result<> audited = rocks::catch_abort([&] {
      for (kv::Reader* const reader : readers) {
        queue::audit_database(*reader, note_problem);
        is_needed |= tiers.size() > 1 && !reader->get(queue::keys::identity());
      }
      queue::audit_placement(readers, note_problem);
    });
    return is_needed || !audited;
  }

  Result<> rebuild_queue(const TierUrls& tiers) {
    Loops loops(1);
    std::vector<std::unique_ptr<kv::Kv>> kvs;
    queue::Databases databases;
    for (const auto& [name, url] : tiers) {
      kvs.push_back(LEVEE_TRY(opener_.open_queue(url, /*may_create=*/false)));
      databases[name] = kvs.back().get();

      if (const std::optional<fs::path> path = stores::folder_of(url)) {
        folders_.at(*path).is_changed = true;
        LEVEE_TRY(rocks::mark_unfinished_salvage(*path));
      }
    }

    const rocks::ProblemCallback report = reporter("the queue");
    LEVEE_TRY(block_on(loops.at(0), queue::rebuild_placement(databases, random_number(), report)));
    for (const std::unique_ptr<kv::Kv>& kv : kvs) {
      LEVEE_TRY(block_on(loops.at(0),
                         queue::rebuild_indexes(*kv, clock_.now(), random_number(), report)));
    }
    report_.set_queue_rebuilt(true);
    return {};
  }

  SystemClock clock_;
  Metrics metrics_;
  stores::Opener opener_;
  v1::SalvageReport& report_;
  std::map<fs::path, Folder> folders_;
};

}  // namespace

Result<> salvage_stopped_store(const std::string& data, const std::vector<std::string>& extra_tiers,
                               v1::SalvageReport& report) {
  Salvage salvage(data, report);
  Result<> outcome = salvage.run(extra_tiers);
  salvage.remove_unneeded_copies();
  return outcome;
}

}  // namespace levee::maintenance
