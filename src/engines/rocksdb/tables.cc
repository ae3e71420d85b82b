#include "engines/rocksdb/tables.h"

#include <rocksdb/compaction_filter.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/merge_operator.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/table_properties_collectors.h>

#include "base/bytes.h"
#include "engines/rocksdb/marks/file_marks.h"
#include "engines/rocksdb/marks/output_cuts.h"
#include "engines/rocksdb/side_format.h"
#include "engines/rocksdb/write_buffer/grouped_buffer.h"
#include "messages/store.h"

namespace levee::rocks {
namespace {

using namespace std::chrono_literals;

// jemalloc adds a page to each allocation above this size, and the cache would not count that page.
constexpr std::size_t kLargeBlockBytes = 14 << 10;

constexpr std::size_t kQueueFirstLevelBytes = 8 << 20;

// The backlogs at which a table counts as congested.
constexpr int kCongestedWriteBuffers = 3;
constexpr int kCongestedLevel0Files = 20;
constexpr std::uint64_t kCongestedCompactionBytes = std::uint64_t{32} << 30;

// A read of a key combines all of its merge operands, and a summary may get thousands a second.
constexpr std::size_t kMaxSuccessiveMerges = 8;

constexpr KeyGrouping kByChannel;
constexpr KeyGrouping kByAccountAndKind{.bytes_after_name = 1};

constexpr double kBloomBitsPerKey = 10;
constexpr double kMemtableBloomRatio = 0.02;
constexpr double kTombstoneRatioToCompact = 0.5;

// Keeps the value that is greatest byte by byte. Values are encoded so that the greatest is the one
// that should win. That allows blind writes: a writer needn't read to know that it isn't stale.
class GreatestWins final : public rocksdb::MergeOperator {
 public:
  const char* Name() const override { return "levee.GreatestWins"; }

  bool FullMergeV2(const MergeOperationInput& input, MergeOperationOutput* output) const override {
    rocksdb::Slice greatest = input.existing_value ? *input.existing_value : rocksdb::Slice();
    for (const rocksdb::Slice& operand : input.operand_list) {
      greatest = operand.compare(greatest) > 0 ? operand : greatest;
    }
    output->existing_operand = greatest;
    return true;
  }

  bool PartialMerge(const rocksdb::Slice& /*key*/, const rocksdb::Slice& left,
                    const rocksdb::Slice& right, std::string* merged,
                    rocksdb::Logger* /*logger*/) const override {
    *merged = (left.compare(right) > 0 ? left : right).ToStringView();
    return true;
  }
};

// Extracts the part of a key that names its channel.
class ChannelOfKey final : public rocksdb::SliceTransform {
 public:
  const char* Name() const override { return "levee.ChannelOfKey"; }

  // Accepts only the keys of rows. A range deletion starts at a longer key, and goes into another
  // skip list, which RocksDB 7.8 would corrupt by using the rows' insert hints.
  bool InDomain(const rocksdb::Slice& key) const override {
    return key.size() == Transform(key).size() + sizeof('\0') + sizeof(messages::MessageId);
  }

  rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    return ByteReader(key.ToStringView()).name();
  }
};

// Extracts the part of a queue's key that names its account and its kind of record.
class AccountAndKindOfKey final : public rocksdb::SliceTransform {
 public:
  const char* Name() const override { return "levee.AccountAndKindOfKey"; }

  bool InDomain(const rocksdb::Slice& key) const override {
    return key.ToStringView().contains('\0');
  }

  rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    return kByAccountAndKind.prefix_of(key.ToStringView());
  }
};

// A reader of the Snowflake in the last eight bytes.
ByteReader trailing_snowflake(std::string_view bytes) {
  ByteReader reader(bytes);
  reader.raw(bytes.size() - sizeof(messages::Snowflake));
  return reader;
}

// Drops records once the Snowflake in the last eight bytes of their key or value is old enough.
struct Expiry {
  enum class TimeSource { kKey, kValue };

  const Clock* clock;
  TimeSource time_source;
  Duration lifetime;

  // A damaged record never expires.
  Time of(std::string_view key, std::string_view value) const {
    ByteReader reader = trailing_snowflake(time_source == TimeSource::kKey ? key : value);
    const messages::Snowflake snowflake{reader.ascending()};
    return reader.ok() ? time_of(snowflake) + lifetime : Time::max();
  }
};

class ExpiryFilter final : public rocksdb::CompactionFilter {
 public:
  explicit ExpiryFilter(const Expiry& expiry) : expiry_(expiry), now_(expiry.clock->now()) {}

  const char* Name() const override { return "levee.Expiry"; }

  bool Filter(int /*level*/, const rocksdb::Slice& key, const rocksdb::Slice& value,
              std::string* /*new_value*/, bool* /*value_changed*/) const override {
    return expiry_.of(key.ToStringView(), value.ToStringView()) < now_;
  }

 private:
  Expiry expiry_;
  Time now_;
};

class ExpiryFilterFactory final : public rocksdb::CompactionFilterFactory {
 public:
  explicit ExpiryFilterFactory(Expiry expiry) : expiry_(expiry) {}

  const char* Name() const override { return "levee.Expiry"; }

  std::unique_ptr<rocksdb::CompactionFilter> CreateCompactionFilter(
      const rocksdb::CompactionFilter::Context& /*context*/) override {
    return std::make_unique<ExpiryFilter>(expiry_);
  }

 private:
  Expiry expiry_;
};

// Drops the old markers of transient spaces. RocksDB shows it only full values, into which every
// older record has been merged, so no such record comes back.
class TransientMarkerFilter final : public rocksdb::CompactionFilter {
 public:
  explicit TransientMarkerFilter(Time oldest_kept) : oldest_kept_(oldest_kept) {}

  const char* Name() const override { return "levee.TransientMarkers"; }

  bool Filter(int /*level*/, const rocksdb::Slice& key, const rocksdb::Slice& value,
              std::string* /*new_value*/, bool* /*value_changed*/) const override {
    const std::optional<messages::SideKey> decoded = decode_side_key(key.ToStringView());
    if (!decoded || !is_transient(decoded->list.space)) {
      return false;
    }

    const auto record = messages::decode_side_value({}, value.ToStringView());
    return record && !record->value && time_of(record->version) < oldest_kept_;
  }

 private:
  Time oldest_kept_;
};

class TransientMarkerFilterFactory final : public rocksdb::CompactionFilterFactory {
 public:
  explicit TransientMarkerFilterFactory(const Clock& clock) : clock_(clock) {}

  const char* Name() const override { return "levee.TransientMarkers"; }

  // Markers are kept somewhat longer than promised, in case the clock is corrected.
  std::unique_ptr<rocksdb::CompactionFilter> CreateCompactionFilter(
      const rocksdb::CompactionFilter::Context& /*context*/) override {
    const Duration lifetime = messages::kTransientMarkerRetention + 1h;
    return std::make_unique<TransientMarkerFilter>(clock_.now() - lifetime);
  }

 private:
  const Clock& clock_;
};

// Sends are merged, and a row starts with a zero byte until it is edited or deleted.
void mark_row(const WrittenRecord& row, FileMarks& marks) {
  const messages::MessageId id{trailing_snowflake(row.key).descending()};
  const bool is_as_sent = row.value.starts_with('\0');

  if (is_as_sent) {
    marks.oldest_send = std::min(marks.oldest_send, id);
  } else {
    marks.newest_change = std::max(marks.newest_change, id);
  }
  marks.may_replace |= !is_as_sent || !row.is_merge;
}

void mark_state(const WrittenRecord& record, FileMarks& marks) {
  marks.may_replace |= !record.key.starts_with(kScrubNotesPrefix);
}

void mark_queue_record(const WrittenRecord& /*record*/, FileMarks& marks) {
  marks.may_replace = true;
}

// Indexes and filters grow with the store, so they are kept in the cache too. They are partitioned
// into small blocks, or a cache miss would read a megabyte.
rocksdb::BlockBasedTableOptions budgeted_blocks(const MemoryBudget& memory) {
  rocksdb::BlockBasedTableOptions blocks;
  blocks.block_cache = memory.cache();
  blocks.cache_index_and_filter_blocks = true;
  blocks.pin_l0_filter_and_index_blocks_in_cache = true;
  blocks.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  return blocks;
}

rocksdb::ColumnFamilyOptions plain_table(const rocksdb::BlockBasedTableOptions& blocks,
                                         MarkRecord mark) {
  rocksdb::ColumnFamilyOptions options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(blocks));
  options.compression = rocksdb::kLZ4Compression;
  options.bottommost_compression = rocksdb::kZSTD;
  options.level_compaction_dynamic_level_bytes = true;
  options.table_properties_collector_factories = {mark_files(std::move(mark))};
  options.sst_partitioner_factory = obey_output_cuts();

  options.max_write_buffer_number = 2 * kCongestedWriteBuffers + 1;
  options.level0_slowdown_writes_trigger = 2 * kCongestedLevel0Files;
  options.level0_stop_writes_trigger = 3 * kCongestedLevel0Files;
  options.soft_pending_compaction_bytes_limit = 2 * kCongestedCompactionBytes;
  return options;
}

rocksdb::ColumnFamilyOptions merged_table(const rocksdb::BlockBasedTableOptions& blocks,
                                          MarkRecord mark) {
  rocksdb::ColumnFamilyOptions options = plain_table(blocks, std::move(mark));
  options.merge_operator = std::make_shared<GreatestWins>();
  return options;
}

rocksdb::ColumnFamilyOptions state_table(const rocksdb::BlockBasedTableOptions& blocks,
                                         const Clock& clock) {
  rocksdb::ColumnFamilyOptions options = merged_table(blocks, mark_state);
  options.max_successive_merges = kMaxSuccessiveMerges;
  options.memtable_whole_key_filtering = true;  // Most lookups of side records miss.
  options.memtable_prefix_bloom_size_ratio = kMemtableBloomRatio;
  options.compaction_filter_factory = std::make_shared<TransientMarkerFilterFactory>(clock);
  return options;
}

// A channel's next row sorts first in its group of the write buffer, which a hint finds.
rocksdb::ColumnFamilyOptions message_table(const rocksdb::BlockBasedTableOptions& blocks) {
  rocksdb::ColumnFamilyOptions options = merged_table(blocks, mark_row);
  options.memtable_factory = grouped_buffers(kByChannel);
  options.memtable_insert_with_hint_prefix_extractor = std::make_shared<ChannelOfKey>();
  return options;
}

// A purge replaces only an ID under the same key.
rocksdb::ColumnFamilyOptions purge_table(const rocksdb::BlockBasedTableOptions& blocks) {
  return merged_table(blocks, [](const WrittenRecord& /*record*/, FileMarks& /*marks*/) {});
}

rocksdb::ColumnFamilyOptions expiring_table(const rocksdb::BlockBasedTableOptions& blocks,
                                            Expiry expiry) {
  const auto mark_expiry = [expiry](const WrittenRecord& record, FileMarks& marks) {
    marks.first_expiry = std::min(marks.first_expiry, expiry.of(record.key, record.value));
  };

  rocksdb::ColumnFamilyOptions options = plain_table(blocks, mark_expiry);
  options.compaction_filter_factory = std::make_shared<ExpiryFilterFactory>(expiry);
  options.periodic_compaction_seconds = std::chrono::seconds(24h).count();
  return options;
}

// Nearly every record here is deleted soon after it is written, and most lookups of settings miss.
rocksdb::ColumnFamilyOptions queue_table(const rocksdb::BlockBasedTableOptions& blocks) {
  rocksdb::ColumnFamilyOptions options = plain_table(blocks, mark_queue_record);
  options.compression = rocksdb::kNoCompression;
  options.bottommost_compression = rocksdb::kLZ4Compression;
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = kMemtableBloomRatio;
  options.table_properties_collector_factories.push_back(
      rocksdb::NewCompactOnDeletionCollectorFactory(0, 0, kTombstoneRatioToCompact));

  // Each flush has keys from both ends of the table, and so rewrites the whole first level. That
  // level is therefore kept small, and a backlog stays in the levels below it.
  options.max_bytes_for_level_base = kQueueFirstLevelBytes;
  options.target_file_size_base = kQueueFirstLevelBytes / 2;
  options.target_file_size_multiplier = 2;

  options.memtable_factory = grouped_buffers(kByAccountAndKind);
  options.memtable_insert_with_hint_prefix_extractor = std::make_shared<AccountAndKindOfKey>();
  return options;
}

}  // namespace

bool is_congested(rocksdb::DB& database, rocksdb::ColumnFamilyHandle& table) {
  std::uint64_t write_buffers = 0;
  std::uint64_t compaction_bytes = 0;
  std::string level0_files;
  database.GetIntProperty(&table, "rocksdb.num-immutable-mem-table", &write_buffers);
  database.GetIntProperty(&table, "rocksdb.estimate-pending-compaction-bytes", &compaction_bytes);
  database.GetProperty(&table, "rocksdb.num-files-at-level0", &level0_files);

  return write_buffers >= kCongestedWriteBuffers || compaction_bytes >= kCongestedCompactionBytes ||
         std::stoi(level0_files) >= kCongestedLevel0Files;
}

rocksdb::DBOptions options_for_tables() {
  rocksdb::DBOptions options;
  options.allow_concurrent_memtable_write = false;  // A grouped write buffer has one writer.
  return options;
}

std::vector<rocksdb::ColumnFamilyDescriptor> describe_tables(const Clock& clock,
                                                             const MemoryBudget& memory) {
  const rocksdb::BlockBasedTableOptions ranges = budgeted_blocks(memory);

  rocksdb::BlockBasedTableOptions history = ranges;
  history.block_size = kLargeBlockBytes;

  rocksdb::BlockBasedTableOptions lookups = ranges;
  lookups.filter_policy.reset(rocksdb::NewBloomFilterPolicy(kBloomBitsPerKey));
  lookups.partition_filters = true;

  // A lease reads jobs that are adjacent.
  rocksdb::BlockBasedTableOptions jobs = lookups;
  jobs.block_size = kLargeBlockBytes;

  // Both are kept somewhat longer than promised, in case the clock is corrected.
  const Expiry changes{&clock, Expiry::TimeSource::kKey, messages::kChangeRetention + 24h};
  const Expiry nonces{&clock, Expiry::TimeSource::kValue, messages::kNonceRetention + 1h};

  std::vector<rocksdb::ColumnFamilyDescriptor> tables = {
      {rocksdb::kDefaultColumnFamilyName, state_table(lookups, clock)},
      {"messages", message_table(history)},
      {"purges", purge_table(lookups)},
      {"changes", expiring_table(ranges, changes)},
      {"nonces", expiring_table(lookups, nonces)},
      {"queue", queue_table(jobs)},
  };
  for (rocksdb::ColumnFamilyDescriptor& table : tables) {
    table.options.write_buffer_size = memory.buffer_bytes();
  }
  return tables;
}

}  // namespace levee::rocks
