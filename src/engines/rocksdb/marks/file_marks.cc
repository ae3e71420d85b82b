#include "engines/rocksdb/marks/file_marks.h"

#include "base/bytes.h"

namespace levee::rocks {
namespace {

constexpr const char* kMarksProperty = "levee.marks";

class MarkCollector final : public rocksdb::TablePropertiesCollector {
 public:
  explicit MarkCollector(MarkRecord mark) : mark_(std::move(mark)) {}

  const char* Name() const override { return kMarksProperty; }

  rocksdb::Status AddUserKey(const rocksdb::Slice& key, const rocksdb::Slice& value,
                             rocksdb::EntryType type, rocksdb::SequenceNumber /*sequence*/,
                             std::uint64_t /*file_size*/) override {
    const bool is_merge = type == rocksdb::kEntryMerge;
    const bool is_tombstone = !is_merge && type != rocksdb::kEntryPut;

    if (is_tombstone || key == previous_key_) {
      marks_.has_dead_records = true;
    }
    if (!is_tombstone) {
      mark_({key.ToStringView(), value.ToStringView(), is_merge}, marks_);
      previous_key_ = key.ToStringView();
    }
    return rocksdb::Status::OK();
  }

  rocksdb::Status Finish(rocksdb::UserCollectedProperties* properties) override {
    ByteWriter out;
    out.byte(marks_.has_dead_records).byte(marks_.may_replace);
    out.ascending(number(marks_.oldest_send)).ascending(number(marks_.newest_change));
    out.ascending(marks_.first_expiry.time_since_epoch().count());

    properties->emplace(kMarksProperty, out.take());
    return rocksdb::Status::OK();
  }

  rocksdb::UserCollectedProperties GetReadableProperties() const override { return {}; }

 private:
  const MarkRecord mark_;
  FileMarks marks_;
  std::string previous_key_;
};

class MarkCollectorFactory final : public rocksdb::TablePropertiesCollectorFactory {
 public:
  explicit MarkCollectorFactory(MarkRecord mark) : mark_(std::move(mark)) {}

  const char* Name() const override { return kMarksProperty; }

  rocksdb::TablePropertiesCollector* CreateTablePropertiesCollector(Context /*context*/) override {
    return new MarkCollector(mark_);  // RocksDB takes ownership.
  }

 private:
  const MarkRecord mark_;
};

}  // namespace

std::shared_ptr<rocksdb::TablePropertiesCollectorFactory> mark_files(MarkRecord mark) {
  return std::make_shared<MarkCollectorFactory>(std::move(mark));
}

std::optional<FileMarks> marks_of(const rocksdb::TableProperties& properties) {
  const auto found = properties.user_collected_properties.find(kMarksProperty);
  if (found == properties.user_collected_properties.end()) {
    return std::nullopt;
  }

  ByteReader in(found->second);
  const FileMarks marks{
      .has_dead_records = in.byte() != 0,
      .may_replace = in.byte() != 0,
      .oldest_send = messages::MessageId{in.ascending()},
      .newest_change = messages::MessageId{in.ascending()},
      .first_expiry = Time(Duration(in.ascending())),
  };
  return in.ok() ? std::optional(marks) : std::nullopt;
}

}  // namespace levee::rocks
