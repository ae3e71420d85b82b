#include "engines/rocksdb/recovery/log_file.h"

#include <bit>
#include <optional>

#include <boost/endian/conversion.hpp>

#include "engines/rocksdb/files/crc32c.h"

namespace levee::rocks {
namespace {

// A record is cut into fragments, so that none spans two blocks. A fragment's header holds a
// checksum of all that follows the length, the length of the payload, and the kind.
constexpr std::size_t kBlockBytes = 32 << 10;
constexpr std::size_t kLengthOffset = 4;
constexpr std::size_t kKindOffset = 6;
constexpr std::size_t kHeaderBytes = 7;

enum class Kind : char { kWhole = 1, kFirst = 2, kMiddle = 3, kLast = 4 };

struct Fragment {
  Kind kind;
  std::size_t bytes;
  bool matches_checksum;
};

std::uint32_t stored_checksum_of(std::string_view bytes) {
  constexpr int kRotation = 15;
  constexpr std::uint32_t kOffset = 0xa282ead8;
  return std::rotr(extend_crc32c(0, bytes.data(), bytes.size()), kRotation) + kOffset;
}

// Gives nothing if the header is so damaged that the rest of the block can't be followed.
std::optional<Fragment> first_fragment(std::string_view block) {
  const auto* const header = reinterpret_cast<const unsigned char*>(block.data());
  const auto kind = static_cast<Kind>(block[kKindOffset]);
  const std::size_t bytes = kHeaderBytes + boost::endian::load_little_u16(header + kLengthOffset);
  if (kind < Kind::kWhole || kind > Kind::kLast || bytes > block.size()) {
    return std::nullopt;
  }

  const std::uint32_t checksum = stored_checksum_of(block.substr(0, bytes).substr(kKindOffset));
  return Fragment{kind, bytes, checksum == boost::endian::load_little_u32(header)};
}

class LogScan {
 public:
  void add_block(std::string_view block) {
    extent_.size += block.size();

    while (block.size() >= kHeaderBytes) {
      const std::optional<Fragment> fragment = first_fragment(block);
      if (!fragment) {
        is_past_damage_ = true;
        return;
      }
      block.remove_prefix(fragment->bytes);
      add_fragment(*fragment, extent_.size - block.size());
    }
  }

  const LogExtent& extent() const { return extent_; }

 private:
  void add_fragment(const Fragment& fragment, std::uint64_t end) {
    const bool begins_record = fragment.kind == Kind::kWhole || fragment.kind == Kind::kFirst;
    const bool ends_record = fragment.kind == Kind::kWhole || fragment.kind == Kind::kLast;
    is_past_damage_ |= !fragment.matches_checksum || begins_record == is_inside_record_;
    is_inside_record_ = !ends_record;

    if (is_past_damage_) {
      extent_.has_later_record |= fragment.matches_checksum && begins_record;
    } else if (ends_record) {
      extent_.whole_bytes = end;
    }
  }

  LogExtent extent_;
  bool is_inside_record_ = false;
  bool is_past_damage_ = false;
};

}  // namespace

Result<LogExtent> measure_log(rocksdb::FileSystem& disk, const std::filesystem::path& file) {
  std::unique_ptr<rocksdb::FSSequentialFile> reader;
  rocksdb::IOStatus status = disk.NewSequentialFile(file, {}, &reader, nullptr);

  LogScan scan;
  std::string buffer(kBlockBytes, '\0');
  while (status.ok()) {
    rocksdb::Slice block;
    status = reader->Read(kBlockBytes, {}, &block, buffer.data(), nullptr);
    if (status.ok() && block.empty()) {
      return scan.extent();
    }
    scan.add_block(block.ToStringView());
  }
  return fail(Code::kUnavailable, "{}", status.ToString());
}

}  // namespace levee::rocks
