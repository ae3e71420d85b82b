#include "engines/rocksdb/write_buffer/grouped_buffer.h"

#include <bit>
#include <cstdint>
#include <random>
#include <string_view>

#include "engines/rocksdb/write_buffer/skip_list.h"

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

using Entries = SkipList<const char>;

// It has at least one entry by the time a reader can find it.
struct Group {
  std::string_view prefix;
  Entries entries;
};

using Groups = SkipList<Group>;

// How a buffer's entries are grouped and compared.
struct EntryOrder {
  std::string_view prefix_of(const Slice& internal_key) const {
    return grouping.prefix_of({internal_key.data(), internal_key.size() - kKeyTrailerBytes});
  }

  KeyGrouping grouping;
  const MemTableRep::KeyComparator& compare;
};

auto sorts_before(std::string_view prefix) {
  return [prefix](const Group* group) { return group->prefix < prefix; };
}

auto sorts_before(Slice internal_key, const MemTableRep::KeyComparator& compare) {
  return [internal_key, &compare](const char* entry) { return compare(entry, internal_key) < 0; };
}

class GroupedBufferIterator final : public MemTableRep::Iterator {
 public:
  GroupedBufferIterator(const Groups& groups, const EntryOrder& order)
      : groups_(groups), order_(order) {}

  bool Valid() const override { return node_ != nullptr; }
  const char* key() const override { return node_->item(); }

  void SeekToFirst() override { go_to_start_of(groups_.first()); }
  void SeekToLast() override { go_to_end_of(groups_.last()); }

  void Next() override {
    node_ = node_->next();
    if (node_ == nullptr) {
      go_to_start_of(group_->next());
    } else {
      __builtin_prefetch(node_->next());  // A group's entries lie far apart in memory.
    }
  }

  void Prev() override {
    node_ =
        entries().last_before(sorts_before(rocksdb::GetLengthPrefixedSlice(key()), order_.compare));
    if (node_ == nullptr) {
      go_to_end_of(groups_.last_before(sorts_before(group_->item()->prefix)));
    }
  }

  void Seek(const Slice& internal_key, const char* /*entry*/) override {
    go_to_start_of(groups_.first_from(sorts_before(order_.prefix_of(internal_key))));
    if (const auto is_before = sorts_before(internal_key, order_.compare);
        Valid() && is_before(key())) {
      node_ = entries().first_from(is_before);
      if (node_ == nullptr) {
        go_to_start_of(group_->next());
      }
    }
  }

  void SeekForPrev(const Slice& internal_key, const char* entry) override {
    Seek(internal_key, entry);
    if (!Valid()) {
      SeekToLast();
    }
    while (Valid() && order_.compare(key(), internal_key) > 0) {
      Prev();
    }
  }

 private:
  const Entries& entries() const { return group_->item()->entries; }

  void go_to_start_of(Groups::Node* group) {
    group_ = group;
    node_ = group == nullptr ? nullptr : entries().first();
  }

  void go_to_end_of(Groups::Node* group) {
    group_ = group;
    node_ = group == nullptr ? nullptr : entries().last();
  }

  const Groups& groups_;
  const EntryOrder& order_;
  Groups::Node* group_ = nullptr;
  Entries::Node* node_ = nullptr;
};

// All its memory comes from RocksDB's allocator, which counts and frees it.
class GroupedBuffer final : public MemTableRep {
 public:
  GroupedBuffer(const EntryOrder& order, rocksdb::Allocator* allocator)
      : MemTableRep(allocator), order_(order) {}

  rocksdb::KeyHandle Allocate(std::size_t bytes, char** entry) override {
    const int height = random_height();
    char* const memory = allocate_aligned(Entries::Node::bytes_for(height) + bytes);
    *entry = memory + Entries::Node::bytes_for(height);
    return new (memory) Entries::Node(*entry, height);
  }

  void Insert(rocksdb::KeyHandle handle) override {
    void* no_hint = nullptr;
    InsertWithHint(handle, &no_hint);
  }

  // The hint is the entry's group.
  void InsertWithHint(rocksdb::KeyHandle handle, void** hint) override {
    auto& node = *static_cast<Entries::Node*>(handle);
    const Slice key = rocksdb::GetLengthPrefixedSlice(node.item());

    if (*hint == nullptr) {
      *hint = find_group(order_.prefix_of(key));
    }
    if (auto* const group = static_cast<Group*>(*hint)) {
      group->entries.insert(node, sorts_before(key, order_.compare));
    } else {
      *hint = add_group_with(node, key);
    }
  }

  bool Contains(const char* entry) const override {
    GroupedBufferIterator entries(groups_, order_);
    entries.Seek(rocksdb::GetLengthPrefixedSlice(entry), entry);
    return entries.Valid() && order_.compare(entries.key(), entry) == 0;
  }

  // The inherited one never frees its iterator. A LookupKey, whose header isn't installed either,
  // starts with a pointer to the key in the form of an entry.
  void Get(const rocksdb::LookupKey& key, void* context,
           bool (*wants_more)(void* context, const char* entry)) override {
    const char* const entry = *reinterpret_cast<const char* const*>(&key);

    GroupedBufferIterator entries(groups_, order_);
    entries.Seek(rocksdb::GetLengthPrefixedSlice(entry), entry);
    while (entries.Valid() && wants_more(context, entries.key())) {
      entries.Next();
    }
  }

  Iterator* GetIterator(rocksdb::Arena* arena) override {
    if (arena == nullptr) {
      return new GroupedBufferIterator(groups_, order_);
    }
    return new (allocate_in_arena(arena, sizeof(GroupedBufferIterator)))
        GroupedBufferIterator(groups_, order_);
  }

  std::size_t ApproximateMemoryUsage() override { return 0; }

 private:
  Group* find_group(std::string_view prefix) const {
    const Groups::Node* const found = groups_.first_from(sorts_before(prefix));
    return found != nullptr && found->item()->prefix == prefix ? found->item() : nullptr;
  }

  Group* add_group_with(Entries::Node& node, const Slice& key) {
    auto* const group =
        new (allocate_aligned(sizeof(Group))) Group{.prefix = order_.prefix_of(key)};
    group->entries.insert(node, sorts_before(key, order_.compare));

    const int height = random_height();
    auto* const place =
        new (allocate_aligned(Groups::Node::bytes_for(height))) Groups::Node(group, height);
    groups_.insert(*place, sorts_before(group->prefix));
    return group;
  }

  char* allocate_aligned(std::size_t bytes) {
    std::size_t room = bytes + alignof(void*) - 1;
    char* unaligned = nullptr;
    void* memory = MemTableRep::Allocate(room, &unaligned);
    return static_cast<char*>(std::align(alignof(void*), bytes, memory, room));
  }

  // Each further level is reached by one node in four.
  int random_height() { return std::min(1 + std::countr_zero(random_()) / 2, Entries::kMaxHeight); }

  const EntryOrder order_;
  Groups groups_;
  std::minstd_rand random_;
};

class GroupedBufferFactory final : public rocksdb::MemTableRepFactory {
 public:
  explicit GroupedBufferFactory(KeyGrouping grouping) : grouping_(grouping) {}

  using MemTableRepFactory::CreateMemTableRep;

  const char* Name() const override { return "levee.GroupedBuffer"; }

  MemTableRep* CreateMemTableRep(const MemTableRep::KeyComparator& compare,
                                 rocksdb::Allocator* allocator,
                                 const rocksdb::SliceTransform* /*prefixes*/,
                                 rocksdb::Logger* /*logger*/) override {
    return new GroupedBuffer({grouping_, compare}, allocator);
  }

 private:
  const KeyGrouping grouping_;
};

}  // namespace

std::shared_ptr<rocksdb::MemTableRepFactory> grouped_buffers(KeyGrouping grouping) {
  return std::make_shared<GroupedBufferFactory>(grouping);
}

}  // namespace levee::rocks
