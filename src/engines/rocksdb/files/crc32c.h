#pragma once

#include <cstddef>
#include <cstdint>

namespace levee::rocks {

// Extends `crc`, the CRC-32C of earlier bytes, over these bytes.
//
// Debian builds RocksDB without the processor's CRC instruction, and every byte of the log and of a
// table file is checksummed. So the linker redirects RocksDB's calls of `crc32c::Extend` here.
std::uint32_t extend_crc32c(std::uint32_t crc, const char* bytes,
                            std::size_t size) asm("__wrap__ZN7rocksdb6crc32c6ExtendEjPKcm");

}  // namespace levee::rocks
