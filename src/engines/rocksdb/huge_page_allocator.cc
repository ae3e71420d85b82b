#include "engines/rocksdb/huge_page_allocator.h"

#include <algorithm>
#include <mutex>
#include <new>
#include <span>

#include <fmt/format.h>
#include <jemalloc/jemalloc.h>
#include <sys/mman.h>

#pragma weak mallctl
#pragma weak mallocx
#pragma weak dallocx
#pragma weak sallocx

namespace levee::rocks {
namespace {

constexpr std::size_t kHugePageBytes = 2 << 20;

// The most that the arena maps at a time, unless one block is larger.
constexpr std::size_t kMaxRegionBytes = 64 << 20;

extent_alloc_t* map_plain_region = nullptr;

// Only the newest region asks for huge pages. The older ones keep those that they have, but the
// kernel doesn't fill in again what a shrinking cache gives back.
void* map_huge_region(extent_hooks_t* hooks, void* address, std::size_t size, std::size_t alignment,
                      bool* zero, bool* commit, unsigned arena) {
  static std::mutex mutex;
  static std::span<char> newest;

  alignment = address == nullptr ? std::max(alignment, kHugePageBytes) : alignment;
  void* const region = map_plain_region(hooks, address, size, alignment, zero, commit, arena);
  if (region != nullptr) {
    const std::scoped_lock lock(mutex);
    madvise(newest.data(), newest.size(), MADV_NOHUGEPAGE);
    newest = {static_cast<char*>(region), size};
    madvise(newest.data(), newest.size(), MADV_HUGEPAGE);
  }
  return region;
}

template <class Value>
bool read_setting(const std::string& name, Value& value) {
  std::size_t size = sizeof(value);  // NOLINT(bugprone-sizeof-expression): it may be a pointer.
  return mallctl(name.c_str(), static_cast<void*>(&value), &size, nullptr, 0) == 0;
}

template <class Value>
bool write_setting(const std::string& name, Value value) {
  const std::size_t size = sizeof(value);  // NOLINT(bugprone-sizeof-expression): likewise.
  return mallctl(name.c_str(), nullptr, nullptr, static_cast<void*>(&value), size) == 0;
}

// A thread's cache would pass the arena's memory on to other uses, so it is bypassed.
class ArenaAllocator final : public rocksdb::MemoryAllocator {
 public:
  explicit ArenaAllocator(unsigned arena) : arena_(arena) {}

  const char* Name() const override { return "levee.HugePages"; }

  void* Allocate(std::size_t size) override {
    void* const block =
        mallocx(std::max<std::size_t>(size, 1), MALLOCX_ARENA(arena_) | MALLOCX_TCACHE_NONE);
    if (block == nullptr) {
      throw std::bad_alloc();
    }
    return block;
  }

  void Deallocate(void* block) override { dallocx(block, MALLOCX_TCACHE_NONE); }

  std::size_t UsableSize(void* block, std::size_t /*size*/) const override {
    return sallocx(block, 0);
  }

 private:
  const unsigned arena_;
};

std::shared_ptr<rocksdb::MemoryAllocator> create_huge_page_arena() {
  unsigned arena = 0;
  if (&mallctl == nullptr || !read_setting("arenas.create", arena)) {
    return nullptr;
  }

  const std::string hooks_name = fmt::format("arena.{}.extent_hooks", arena);
  extent_hooks_t* plain_hooks = nullptr;
  if (!read_setting(hooks_name, plain_hooks)) {
    return nullptr;
  }

  static extent_hooks_t hooks = *plain_hooks;
  map_plain_region = std::exchange(hooks.alloc, map_huge_region);
  const bool is_set =
      write_setting(fmt::format("arena.{}.retain_grow_limit", arena), kMaxRegionBytes) &&
      write_setting(hooks_name, &hooks);
  return is_set ? std::make_shared<ArenaAllocator>(arena) : nullptr;
}

}  // namespace

// All caches share one arena, which lasts as long as the process.
std::shared_ptr<rocksdb::MemoryAllocator> huge_page_allocator() {
  static const std::shared_ptr<rocksdb::MemoryAllocator> allocator = create_huge_page_arena();
  return allocator;
}

}  // namespace levee::rocks
