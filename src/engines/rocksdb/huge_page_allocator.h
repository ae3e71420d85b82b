#pragma once

#include <memory>

#include <rocksdb/memory_allocator.h>

namespace levee::rocks {

// Allocates cached blocks in transparent huge pages, where the kernel gives those only on request.
// A cache then fills with far fewer page faults, and a read of it misses the TLB less often.
// Returns null if the process doesn't run on jemalloc, as under a sanitizer.
std::shared_ptr<rocksdb::MemoryAllocator> huge_page_allocator();

}  // namespace levee::rocks
