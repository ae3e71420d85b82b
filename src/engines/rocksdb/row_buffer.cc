#include "engines/rocksdb/row_buffer.h"

#include <bit>
#include <cstdint>
#include <random>
#include <string_view>

#include "engines/rocksdb/skip_list.h"

namespace levee::rocks {

// RocksDB asks for iterators in an Arena, but doesn't install that class's header.
char* allocate_in_arena(
    rocksdb::Arena* arena, std::size_t bytes, std::size_t huge_page_bytes = 0,
    rocksdb::Logger* logger = nullptr) asm("_ZN7rocksdb5Arena15AllocateAlignedEmmPNS_6LoggerE");

namespace {

using rocksdb::MemTableRep;
using rocksdb::Slice;

// An entry starts with the length of its internal key. That is the key, and then this many bytes of
// sequence number and type.
constexpr std::size_t kKeyTrailerBytes = 8;

using BufferedRows = SkipList<const char>;

// It has at least one row by the time a reader can find it.
struct BufferedChannel {
  std::string_view prefix;
  BufferedRows rows;
};

using BufferedChannels = SkipList<BufferedChannel>;

// The key up to and including its first zero byte, or else all of it. Keys with different prefixes
// sort as those do.
std::string_view channel_prefix_of(const Slice& internal_key) {
  const std::string_view key(internal_key.data(), internal_key.size() - kKeyTrailerBytes);
  const std::size_t zero = key.find('\0');
  return zero == std::string_view::npos ? key : key.substr(0, zero + 1);
}

auto sorts_before(std::string_view prefix) {
  return [prefix](const BufferedChannel* channel) { return channel->prefix < prefix; };
}

auto sorts_before(Slice internal_key, const MemTableRep::KeyComparator& compare) {
  return [internal_key, &compare](const char* entry) { return compare(entry, internal_key) < 0; };
}

class RowBufferIterator final : public MemTableRep::Iterator {
 public:
  RowBufferIterator(const BufferedChannels& channels, const MemTableRep::KeyComparator& compare)
      : channels_(channels), compare_(compare) {}

  bool Valid() const override { return row_ != nullptr; }
  const char* key() const override { return row_->item(); }

  void SeekToFirst() override { go_to_start_of(channels_.first()); }
  void SeekToLast() override { go_to_end_of(channels_.last()); }

  void Next() override {
    row_ = row_->next();
    if (row_ == nullptr) {
      go_to_start_of(channel_->next());
    } else {
      __builtin_prefetch(row_->next());  // A channel's rows lie far apart in memory.
    }
  }

  void Prev() override {
    row_ = rows().last_before(sorts_before(rocksdb::GetLengthPrefixedSlice(key()), compare_));
    if (row_ == nullptr) {
      go_to_end_of(channels_.last_before(sorts_before(channel_->item()->prefix)));
    }
  }

  void Seek(const Slice& internal_key, const char* /*entry*/) override {
    go_to_start_of(channels_.first_from(sorts_before(channel_prefix_of(internal_key))));
    if (const auto is_before = sorts_before(internal_key, compare_); Valid() && is_before(key())) {
      row_ = rows().first_from(is_before);
      if (row_ == nullptr) {
        go_to_start_of(channel_->next());
      }
    }
  }

  void SeekForPrev(const Slice& internal_key, const char* entry) override {
    Seek(internal_key, entry);
    if (!Valid()) {
      SeekToLast();
    }
    while (Valid() && compare_(key(), internal_key) > 0) {
      Prev();
    }
  }

 private:
  const BufferedRows& rows() const { return channel_->item()->rows; }

  void go_to_start_of(BufferedChannels::Node* channel) {
    channel_ = channel;
    row_ = channel == nullptr ? nullptr : rows().first();
  }

  void go_to_end_of(BufferedChannels::Node* channel) {
    channel_ = channel;
    row_ = channel == nullptr ? nullptr : rows().last();
  }

  const BufferedChannels& channels_;
  const MemTableRep::KeyComparator& compare_;
  BufferedChannels::Node* channel_ = nullptr;
  BufferedRows::Node* row_ = nullptr;
};

// All its memory comes from RocksDB's allocator, which counts and frees it.
class RowBuffer final : public MemTableRep {
 public:
  RowBuffer(const KeyComparator& compare, rocksdb::Allocator* allocator)
      : MemTableRep(allocator), compare_(compare) {}

  rocksdb::KeyHandle Allocate(std::size_t bytes, char** entry) override {
    const int height = random_height();
    char* const memory = allocate_aligned(BufferedRows::Node::bytes_for(height) + bytes);
    *entry = memory + BufferedRows::Node::bytes_for(height);
    return new (memory) BufferedRows::Node(*entry, height);
  }

  void Insert(rocksdb::KeyHandle handle) override {
    void* no_hint = nullptr;
    InsertWithHint(handle, &no_hint);
  }

  // The hint is the row's channel.
  void InsertWithHint(rocksdb::KeyHandle handle, void** hint) override {
    auto& row = *static_cast<BufferedRows::Node*>(handle);
    const Slice key = rocksdb::GetLengthPrefixedSlice(row.item());

    if (*hint == nullptr) {
      *hint = find_channel(channel_prefix_of(key));
    }
    if (auto* const channel = static_cast<BufferedChannel*>(*hint)) {
      channel->rows.insert(row, sorts_before(key, compare_));
    } else {
      *hint = add_channel_with(row, key);
    }
  }

  bool Contains(const char* entry) const override {
    RowBufferIterator rows(channels_, compare_);
    rows.Seek(rocksdb::GetLengthPrefixedSlice(entry), entry);
    return rows.Valid() && compare_(rows.key(), entry) == 0;
  }

  // The inherited one never frees its iterator. A LookupKey, whose header isn't installed either,
  // starts with a pointer to the key in the form of an entry.
  void Get(const rocksdb::LookupKey& key, void* context,
           bool (*wants_more)(void* context, const char* entry)) override {
    const char* const entry = *reinterpret_cast<const char* const*>(&key);

    RowBufferIterator rows(channels_, compare_);
    rows.Seek(rocksdb::GetLengthPrefixedSlice(entry), entry);
    while (rows.Valid() && wants_more(context, rows.key())) {
      rows.Next();
    }
  }

  Iterator* GetIterator(rocksdb::Arena* arena) override {
    if (arena == nullptr) {
      return new RowBufferIterator(channels_, compare_);
    }
    return new (allocate_in_arena(arena, sizeof(RowBufferIterator)))
        RowBufferIterator(channels_, compare_);
  }

  std::size_t ApproximateMemoryUsage() override { return 0; }

 private:
  BufferedChannel* find_channel(std::string_view prefix) const {
    const BufferedChannels::Node* const found = channels_.first_from(sorts_before(prefix));
    return found != nullptr && found->item()->prefix == prefix ? found->item() : nullptr;
  }

  BufferedChannel* add_channel_with(BufferedRows::Node& row, const Slice& key) {
    auto* const channel = new (allocate_aligned(sizeof(BufferedChannel)))
        BufferedChannel{.prefix = channel_prefix_of(key)};
    channel->rows.insert(row, sorts_before(key, compare_));

    const int height = random_height();
    auto* const node = new (allocate_aligned(BufferedChannels::Node::bytes_for(height)))
        BufferedChannels::Node(channel, height);
    channels_.insert(*node, sorts_before(channel->prefix));
    return channel;
  }

  char* allocate_aligned(std::size_t bytes) {
    std::size_t room = bytes + alignof(void*) - 1;
    char* unaligned = nullptr;
    void* memory = MemTableRep::Allocate(room, &unaligned);
    return static_cast<char*>(std::align(alignof(void*), bytes, memory, room));
  }

  // Each further level is reached by one node in four.
  int random_height() {
    return std::min(1 + std::countr_zero(random_()) / 2, BufferedRows::kMaxHeight);
  }

  const KeyComparator& compare_;
  BufferedChannels channels_;
  std::minstd_rand random_;
};

class RowBufferFactory final : public rocksdb::MemTableRepFactory {
 public:
  using MemTableRepFactory::CreateMemTableRep;

  const char* Name() const override { return "levee.RowBuffer"; }

  MemTableRep* CreateMemTableRep(const MemTableRep::KeyComparator& compare,
                                 rocksdb::Allocator* allocator,
                                 const rocksdb::SliceTransform* /*prefixes*/,
                                 rocksdb::Logger* /*logger*/) override {
    return new RowBuffer(compare, allocator);
  }
};

}  // namespace

std::shared_ptr<rocksdb::MemTableRepFactory> row_buffers() {
  return std::make_shared<RowBufferFactory>();
}

}  // namespace levee::rocks
