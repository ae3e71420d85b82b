#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include <rocksdb/memtablerep.h>

namespace levee::rocks {

// Puts keys into groups, which sort as their keys do.
struct KeyGrouping {
  // The key up to and including its first zero byte, and `bytes_after_name` more. Of a key without
  // a zero byte, all of it.
  std::string_view prefix_of(std::string_view key) const {
    const std::size_t zero = key.find('\0');
    return zero == std::string_view::npos ? key : key.substr(0, zero + 1 + bytes_after_name);
  }

  std::size_t bytes_after_name = 0;
};

// Makes write buffers that are a skip list of groups, each with a skip list of its entries. An
// insert searches only its own group, and takes one comparison if the key sorts first there. In
// RocksDB's own list it would search among other tenants' keys, which are seldom in the processor's
// cache.
//
// It orders any keys, bytewise. Keys that share an insert hint must be in one group. The database
// must not allow concurrent writes to a buffer.
std::shared_ptr<rocksdb::MemTableRepFactory> grouped_buffers(KeyGrouping grouping);

}  // namespace levee::rocks
