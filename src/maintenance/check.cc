#include "maintenance/check.h"

#include "base/text.h"
#include "engines/rocksdb/check/recount.h"
#include "engines/rocksdb/check/verification.h"
#include "engines/rocksdb/kv/table_reader.h"
#include "queue/check/audit.h"
#include "stores/data_folder.h"
#include "stores/inventory.h"
#include "stores/old_stores.h"
#include "stores/queue_view.h"

namespace levee::maintenance {
namespace {

constexpr int kMaxListedProblems = 100;

// A check reads each block once, so a cache does it little good.
constexpr std::size_t kCheckMemoryBytes = 64 << 20;

rocks::ProblemCallback reporter(v1::CheckReport& report, const std::filesystem::path& folder) {
  return [&report, folder](const std::string& problem) {
    report.set_problem_count(report.problem_count() + 1);
    if (report.problems_size() < kMaxListedProblems) {
      report.add_problems(printable(folder.string() + ": " + problem));
    }
  };
}

template <class Audit>
void audit_or_report(const rocks::ProblemCallback& report, const Audit& audit) {
  if (const Result<> audited = rocks::catch_abort(audit); !audited) {
    report("the queue can't be checked to its end: " + audited.error().message);
  }
}

}  // namespace

Result<v1::CheckReport> check_stopped_store(const std::string& data) {
  SystemClock clock;
  Metrics metrics;
  stores::Opener opener({.data = data}, clock, metrics,
                        {.memory_bytes = kCheckMemoryBytes, .is_read_only = true});

  v1::CheckReport report;
  const std::filesystem::path own = LEVEE_TRY(stores::full_path(data));
  if (const auto opened = opener.open_folder(own); !opened) {
    if (opened.error().code != Code::kUnavailable) {
      return Failure(opened.error());
    }
    report.add_folders(own.string());
    reporter(report, own)(opened.error().message);
    return report;
  }

  Result<stores::StoreInventory> inventory = stores::take_inventory(opener);
  if (!inventory) {
    reporter(report, own)(inventory.error().message);
    inventory = stores::StoreInventory{.folders = {own}};
  }
  report.mutable_left_out()->Assign(inventory->left_out.begin(), inventory->left_out.end());

  std::vector<std::unique_ptr<stores::QueueView>> queues;
  std::vector<kv::Reader*> readers;
  std::uint64_t records = 0;
  for (const std::filesystem::path& folder : inventory->folders) {
    const std::shared_ptr<rocks::Database> database = LEVEE_TRY(opener.open_folder(folder));
    const rocks::ProblemCallback in_folder = reporter(report, folder);
    report.add_folders(folder.string());

    rocks::verify_checksums(*database, in_folder);
    records += rocks::verify_message_records(*database, in_folder);
    if (stores::is_primary_store(database)) {
      rocks::verify_summaries(*database, in_folder);
    }

    auto view = stores::QueueView::open(*database);
    if (!view) {
      in_folder("the queue can't be checked: " + view.error().message);
      continue;
    }
    kv::Reader& reader = queues.emplace_back(std::move(*view))->reader();
    readers.push_back(&reader);
    audit_or_report(in_folder, [&] { records += queue::audit_database(reader, in_folder); });
  }
  report.set_records(records);

  const rocks::ProblemCallback in_directory = reporter(report, own);
  audit_or_report(in_directory, [&] { queue::audit_placement(readers, in_directory); });
  return report;
}

}  // namespace levee::maintenance
