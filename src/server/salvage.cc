#include "server/salvage.h"

#include "base/loop.h"
#include "base/random.h"
#include "base/text.h"
#include "engines/rocksdb/files/format_file.h"
#include "engines/rocksdb/kv/table_reader.h"
#include "engines/rocksdb/salvage/damaged_copy.h"
#include "engines/rocksdb/salvage/file_salvage.h"
#include "queue/check/audit.h"
#include "queue/salvage/indexes.h"
#include "queue/salvage/placement.h"
#include "queue/storage/keys.h"
#include "server/layout.h"

namespace levee::server {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxListedLosses = 1000;

using TierUrls = std::map<std::string, std::string>;

class Salvage {
 public:
  Salvage(const std::string& data, v1::SalvageReport& report)
      : stores_({.data = data}, clock_, metrics_, {.is_salvaging = true}), report_(report) {}

  Result<> run(const QueueSettings& queue) {
    const std::string own_url = LEVEE_TRY(stores_.resolve(""));
    LEVEE_TRY(salvage_folder(own_url));

    const v1::StoreLayout layout = LEVEE_TRY(noted_layout(stores_));
    LEVEE_TRY(salvage_folder(layout.messages_url()));
    for (const std::string& url : layout.migration_urls()) {
      // One that a migration gave up may have been deleted since.
      if (is_store(folder_of(url).value_or(""))) {
        LEVEE_TRY(salvage_folder(url));
      }
    }

    TierUrls tiers = {{std::string(queue::kDefaultName), own_url}};
    for (const v1::StoreLayout::Tier& tier : layout.tiers()) {
      tiers[tier.name()] = tier.url();
    }
    for (const auto& [name, url] : LEVEE_TRY(queue.urls())) {
      tiers[name] = LEVEE_TRY(stores_.resolve_queue(url));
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

    // Such as a whole folder that is gone, and that the messages were moved to.
    if (const Result<Holdings> holdings = find_holdings(stores_); !holdings) {
      reporter(stores_.settings().data)(holdings.error().message);
    }
    return {};
  }

  // Only the folders that have been changed need their copies.
  void sort_out_copies() {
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

  rocks::Report reporter(std::string place) {
    return [this, place = std::move(place)](const std::string& loss) {
      report_.set_loss_count(report_.loss_count() + 1);
      if (report_.losses_size() < kMaxListedLosses) {
        report_.add_losses(printable(place + ": " + loss));
      }
    };
  }

  // Passes over a store that isn't embedded, and one that it has seen.
  Result<> salvage_folder(const std::string& url) {
    const std::optional<fs::path> path = folder_of(url);
    if (!path || folders_.contains(*path)) {
      return {};
    }
    if (!LEVEE_TRY(rocks::check_format(*path))) {
      return fail(Code::kNotFound, "there is no Levee store in {}", path->string());
    }

    const fs::path copy = LEVEE_TRY(rocks::keep_damaged_copy(*path));
    Folder& folder = folders_[*path] = {copy, rocks::has_unfinished_salvage(*path)};
    report_.add_folders(path->string());

    const rocks::Report report = reporter(*path);
    if (folder.is_changed) {
      report("an earlier salvage was cut short: `levee check` on its copy says what was damaged");
    }

    const Result<bool> is_replaced = rocks::salvage_files(*path, clock_, report);
    folder.is_changed |= rocks::has_unfinished_salvage(*path);
    LEVEE_TRY(is_replaced);

    return rocks::erase_damaged_message_records(*LEVEE_TRY(stores_.open_folder(*path)),
                                                [&](const std::string& loss) {
                                                  folder.is_changed = true;
                                                  report(loss);
                                                });
  }

  // A queue that is wholly in a cluster is left alone: other servers may be using it.
  Result<bool> needs_rebuild(const TierUrls& tiers) {
    bool is_needed = false;
    const auto note_problem = [&](const std::string& /*problem*/) { is_needed = true; };

    std::deque<rocks::TableReader> queues;
    std::vector<kv::Reader*> readers;
    for (const auto& [name, url] : tiers) {
      if (const std::optional<fs::path> path = folder_of(url)) {
        is_needed |= rocks::has_unfinished_salvage(*path);
        readers.push_back(
            &queues.emplace_back(*LEVEE_TRY(stores_.open_folder(*path)), rocks::read_options()));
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
      kvs.push_back(LEVEE_TRY(stores_.open_queue(url, /*may_create=*/false)));
      databases[name] = kvs.back().get();

      if (const std::optional<fs::path> path = folder_of(url)) {
        folders_.at(*path).is_changed = true;
        LEVEE_TRY(rocks::mark_unfinished_salvage(*path));
      }
    }

    const rocks::Report report = reporter("the queue");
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
  Stores stores_;
  v1::SalvageReport& report_;
  std::map<fs::path, Folder> folders_;
};

}  // namespace

Result<> salvage_stopped_store(const std::string& data, const QueueSettings& queue,
                               v1::SalvageReport& report) {
  Salvage salvage(data, report);
  Result<> outcome = salvage.run(queue);
  salvage.sort_out_copies();
  return outcome;
}

}  // namespace levee::server
