#include "engines/rocksdb/scrub/table_scrub.h"

#include <algorithm>

#include <rocksdb/listener.h>

#include "engines/rocksdb/marks/output_cuts.h"
#include "engines/rocksdb/scrub/file_tree.h"
#include "engines/rocksdb/scrub/rest.h"

namespace levee::rocks {
namespace {

constexpr std::uint64_t kScrubbedFileBytes = 64 << 20;

// Only a range deletion gives a compaction more input than this, and that input is dropped.
constexpr std::uint64_t kMaxExpectedOutputBytes = 16 * kScrubbedFileBytes;

// The scrub rests while writes are being slowed, but a flood of them can't stop it for good.
constexpr auto kMaxCongestionRest = std::chrono::seconds(10);

constexpr auto kBusyFileRest = std::chrono::milliseconds(50);

// Takes the levels from the top, and compacts each file that needs it into the next level. Once a
// level is done, whatever arrives there was written after the scrub began. So each level is passed
// through only once, and the scrub ends however many writes there are.
class TableScrub {
 public:
  TableScrub(Database& database, Table table, Time now, std::stop_token stop)
      : database_(database), table_(table), now_(now), stop_(std::move(stop)) {}

  Result<std::uint64_t> run() {
    LEVEE_TRY(push_level_0());

    const int last_level = database_.raw().NumberLevels(database_.table(table_)) - 1;
    for (int level = 1; level <= last_level; ++level) {
      LEVEE_TRY(pass_through(level, Step::kSplit));
      LEVEE_TRY(pass_through(level, Step::kPush));
    }
    return written_bytes_;
  }

 private:
  // A file is split in place first, so that only the pieces that need it are pushed down.
  enum class Step { kSplit, kPush };

  // RocksDB takes all the older files of level 0 along with the one that it is given.
  Result<> push_level_0() {
    while (true) {
      const FileTree tree = LEVEE_TRY(FileTree::list(database_, table_));
      const auto files = tree.files(0);
      const auto newest = std::ranges::find_if(
          files, [&](const TableFile& file) { return tree.needs_scrub(file, now_); });

      if (newest == files.end() || LEVEE_TRY(compact(tree, *newest, tree.level_after(0)))) {
        return {};
      }
    }
  }

  // Background compactions replace files meanwhile, so the position is a key.
  Result<> pass_through(int level, Step step) {
    FileTree tree = LEVEE_TRY(FileTree::list(database_, table_));
    const std::string end = tree.files(level).empty() ? "" : tree.files(level).back().last_key;

    for (std::string done_through; done_through < end;) {
      const auto files = tree.files(level);
      const auto next = std::ranges::find_if(files, [&](const TableFile& file) {
        return file.last_key > done_through && tree.needs_scrub(file, now_) &&
               (step == Step::kPush || is_worth_splitting(tree, file));
      });
      if (next == files.end()) {
        break;
      }

      if (LEVEE_TRY(compact(tree, *next, step == Step::kPush ? tree.level_after(level) : level))) {
        done_through = next->last_key;
      }
      tree = LEVEE_TRY(FileTree::list(database_, table_));
    }
    return {};
  }

  static bool is_worth_splitting(const FileTree& tree, const TableFile& file) {
    const auto is_beneath = [&](const TableFile& other) { return other.overlaps(file); };
    return file.level < tree.last_level() &&
           std::ranges::count_if(tree.files(tree.level_after(file.level)), is_beneath) > 1;
  }

  // Returns false if a background compaction has taken one of the files.
  Result<bool> compact(const FileTree& tree, const TableFile& file, int output_level) {
    LEVEE_TRY(check_room(tree, file, output_level));

    rocksdb::CompactionOptions options;
    options.compression = rocksdb::kDisableCompressionOption;  // The table's own, that is.
    options.output_file_size_limit = kScrubbedFileBytes;

    const std::vector<std::string> cuts = tree.cuts_for(output_level);
    const OutputCutsScope cutting(cuts);
    const auto began = std::chrono::steady_clock::now();

    rocksdb::CompactionJobInfo job;
    const rocksdb::Status status = database_.raw().CompactFiles(
        options, database_.table(table_), {file.name}, output_level, -1, nullptr, &job);
    if (status.IsAborted() || status.IsInvalidArgument()) {
      LEVEE_TRY(rest(kBusyFileRest, stop_));
      return false;
    }
    if (!status.ok()) {
      return fail(Code::kUnavailable, "can't rewrite {}{}: {}", database_.raw().GetName(),
                  file.name, status.ToString());
    }

    written_bytes_ += job.stats.total_output_bytes;
    LEVEE_TRY(give_way(std::chrono::steady_clock::now() - began));
    return true;
  }

  // A compaction that filled the disk would stop all writes.
  Result<> check_room(const FileTree& tree, const TableFile& file, int output_level) {
    std::uint64_t bytes = tree.bytes_overlapping(file, file.level);
    bytes += output_level > file.level ? tree.bytes_overlapping(file, output_level) : 0;
    bytes = std::min(bytes, kMaxExpectedOutputBytes);

    if (!database_.has_room_for(bytes)) {
      return fail(Code::kUnavailable, "no space left: the disk of {} can't take {} more bytes",
                  database_.raw().GetName(), bytes);
    }
    return {};
  }

  // The compaction may have held the only slot that RocksDB has for its own.
  Result<> give_way(std::chrono::nanoseconds worked) {
    LEVEE_TRY(rest(worked / 2, stop_));

    const auto deadline = std::chrono::steady_clock::now() + kMaxCongestionRest;
    while (database_.congested_tables().any() && std::chrono::steady_clock::now() < deadline) {
      LEVEE_TRY(rest(kBusyFileRest, stop_));
    }
    return {};
  }

  Database& database_;
  const Table table_;
  const Time now_;
  const std::stop_token stop_;
  std::uint64_t written_bytes_ = 0;
};

}  // namespace

Result<std::uint64_t> scrub_table(Database& database, Table table, Time now,
                                  const std::stop_token& stop) {
  return TableScrub(database, table, now, stop).run();
}

}  // namespace levee::rocks
