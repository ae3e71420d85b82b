#include "engines/rocksdb/salvage/table_salvage.h"

#include <algorithm>
#include <fstream>
#include <ranges>

#include <rocksdb/file_checksum.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/sst_file_writer.h>

#include "engines/rocksdb/database.h"

namespace levee::rocks {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kReadBytes = 1 << 20;

// No key is this long. The limit ends the search in a file that gives the same error for every key.
constexpr std::size_t kMaxKeyBytes = 4096;
constexpr auto kByteValues = std::views::iota(0, 256);

// Tells a writer which table its file belongs to. Tables are created in the order of Table, and
// RocksDB numbers them in that order.
class TableHandle final : public rocksdb::ColumnFamilyHandle {
 public:
  TableHandle(Table table, TableDescriptors tables)
      : id_(std::to_underlying(table)), descriptor_(tables[id_]) {}

  const std::string& GetName() const override { return descriptor_.name; }
  std::uint32_t GetID() const override { return id_; }
  const rocksdb::Comparator* GetComparator() const override {
    return descriptor_.options.comparator;
  }
  rocksdb::Status GetDescriptor(rocksdb::ColumnFamilyDescriptor* descriptor) override {
    *descriptor = descriptor_;
    return rocksdb::Status::OK();
  }

  rocksdb::Options options() const { return {rocksdb::DBOptions(), descriptor_.options}; }

 private:
  const std::uint32_t id_;
  const rocksdb::ColumnFamilyDescriptor& descriptor_;
};

// The options of the messages table can read the files of every table.
rocksdb::Options reading_options(TableDescriptors tables) {
  return TableHandle(Table::kMessages, tables).options();
}

Result<> check_file_write(const fs::path& file, const rocksdb::Status& status) {
  if (!status.ok()) {
    return fail(Code::kUnavailable, "can't write {}: {}", file.string(), status.ToString());
  }
  return {};
}

std::string checksum_of_file(const fs::path& file) {
  const auto sum = rocksdb::GetFileChecksumGenCrc32cFactory()->CreateFileChecksumGenerator({});
  std::ifstream input(file, std::ios::binary);
  std::string buffer(kReadBytes, '\0');
  while (input.read(buffer.data(), kReadBytes).gcount() > 0) {
    sum->Update(buffer.data(), input.gcount());
  }
  sum->Finalize();
  return sum->GetChecksum();
}

// A failed iterator can repeat its error for an intact block, so each seek uses a new iterator.
std::unique_ptr<rocksdb::Iterator> seek(rocksdb::SstFileReader& reader, const std::string& key) {
  std::unique_ptr<rocksdb::Iterator> record(reader.NewIterator(bulk_read_options()));
  record->Seek(key);
  return record;
}

// Returns the least key beyond the damaged block that follows `passed`, and that gave `error`.
//
// A file doesn't tell where its blocks end, but an error names the block. So this finds the
// greatest key that gives the same error, by a binary search for each of its bytes.
std::string key_past_block(rocksdb::SstFileReader& reader, const std::string& passed,
                           const rocksdb::Status& error) {
  const auto is_within_block = [&](const std::string& key) {
    return key <= passed || seek(reader, key)->status().ToString() == error.ToString();
  };

  std::string key;
  while (key.size() < kMaxKeyBytes && is_within_block(key + '\0')) {
    const auto beyond = std::ranges::partition_point(
        kByteValues, [&](int byte) { return is_within_block(key + static_cast<char>(byte)); });
    key += static_cast<char>(beyond - kByteValues.begin() - 1);
  }
  return key + '\0';
}

Result<> copy_readable(rocksdb::SstFileReader& reader, rocksdb::SstFileWriter& writer,
                       const fs::path& file, SalvagedRecords& result) {
  std::optional<std::string> last;
  for (std::unique_ptr<rocksdb::Iterator> record = seek(reader, "");;) {
    for (; record->Valid(); record->Next()) {
      LEVEE_TRY(check_file_write(file, is_salvaged_as_merges(result.table)
                                           ? writer.Merge(record->key(), record->value())
                                           : writer.Put(record->key(), record->value())));
      last = record->key().ToString();
      ++result.records;
    }
    if (record->status().ok()) {
      return {};
    }

    std::string passed = last.value_or("");
    while (!record->status().ok() && passed.size() < kMaxKeyBytes) {
      passed = key_past_block(reader, passed, record->status());
      record = seek(reader, passed);
    }
    if (!record->Valid()) {
      result.gaps.push_back({last, std::nullopt});
      return {};
    }
    result.gaps.push_back({last, record->key().ToString()});
  }
}

}  // namespace

bool is_intact_table_file(const fs::path& file, const rocksdb::LiveFileMetaData* listed,
                          TableDescriptors tables) {
  if (listed != nullptr && !listed->file_checksum.empty()) {
    return checksum_of_file(file) == listed->file_checksum;
  }

  rocksdb::SstFileReader reader(reading_options(tables));
  return reader.Open(file).ok() && reader.VerifyChecksum(bulk_read_options()).ok();
}

Result<std::optional<SalvagedRecords>> salvage_table_file(const fs::path& damaged,
                                                          const fs::path& salvaged,
                                                          TableDescriptors tables) {
  rocksdb::SstFileReader reader(reading_options(tables));
  if (!reader.Open(damaged).ok()) {
    return std::nullopt;
  }
  const auto named = std::ranges::find(tables, reader.GetTableProperties()->column_family_name,
                                       &rocksdb::ColumnFamilyDescriptor::name);
  if (named == tables.end()) {
    return std::nullopt;
  }

  SalvagedRecords result{.table = static_cast<Table>(named - tables.begin())};
  TableHandle table(result.table, tables);
  rocksdb::SstFileWriter writer(rocksdb::EnvOptions(), table.options(), &table);
  LEVEE_TRY(check_file_write(salvaged, writer.Open(salvaged)));
  LEVEE_TRY(copy_readable(reader, writer, salvaged, result));

  if (std::error_code ignored; result.records == 0) {
    fs::remove(salvaged, ignored);
  } else {
    LEVEE_TRY(check_file_write(salvaged, writer.Finish()));
  }
  return result;
}

// A file can't be empty, so this one deletes a key that no table has.
Result<> write_blank_table_file(const fs::path& file, Table table, TableDescriptors tables) {
  TableHandle handle(table, tables);
  rocksdb::SstFileWriter writer(rocksdb::EnvOptions(), handle.options(), &handle);
  LEVEE_TRY(check_file_write(file, writer.Open(file)));
  LEVEE_TRY(check_file_write(file, writer.Delete("")));
  return check_file_write(file, writer.Finish());
}

}  // namespace levee::rocks
