#pragma once

#include <memory>

#include <rocksdb/memtablerep.h>

namespace levee::rocks {

// The write buffer of the table of messages: a skip list of channels, each with a skip list of its
// rows. A channel's next row sorts first in it, so a send costs one comparison. In RocksDB's own
// list it would search among other channels' rows, which are seldom in the processor's cache.
//
// It orders any keys, bytewise. Keys that share an insert hint must agree up to their first zero
// byte. The database must not allow concurrent writes to a buffer.
std::shared_ptr<rocksdb::MemTableRepFactory> row_buffers();

}  // namespace levee::rocks
