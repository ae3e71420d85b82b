#include "engines/rocksdb/recovery/log_file.h"

#include <bit>
#include <optional>

#include <boost/endian/conversion.hpp>

#include "engines/rocksdb/files/crc32c.h"

namespace levee::rocks {
namespace {

// A record is cut into fragments, so that none spans two blocks. A fragment's header holds a
// checksum, the length of the payload, and the type. The checksum covers the type and the payload.
constexpr std::size_t kBlockBytes = 32 << 10;
constexpr std::size_t kLengthOffset = 4;
constexpr std::size_t kTypeOffset = 6;
constexpr std::size_t kHeaderBytes = 7;

enum class FragmentType : char { kFull = 1, kFirst = 2, kMiddle = 3, kLast = 4 };

struct Fragment {
  FragmentType type;
  std::size_t bytes;
  bool matches_checksum;
};

std::uint32_t stored_checksum_of(std::string_view bytes) {
  constexpr int kRotation = 15;
  constexpr std::uint32_t kOffset = 0xa282ead8;
  return std::rotr(extend_crc32c(0, bytes.data(), bytes.size()), kRotation) + kOffset;
}

// Returns nothing if the header is so damaged that the rest of the block can't be followed.
std::optional<Fragment> first_fragment(std::string_view block) {
  const auto* const header = reinterpret_cast<const unsigned char*>(block.data());
  const auto type = static_cast<FragmentType>(block[kTypeOffset]);
  const std::size_t bytes = kHeaderBytes + boost::endian::load_little_u16(header + kLengthOffset);
  if (type < FragmentType::kFull || type > FragmentType::kLast || bytes > block.size()) {
    return std::nullopt;
  }

  const std::uint32_t checksum = stored_checksum_of(block.substr(0, bytes).substr(kTypeOffset));
  return Fragment{type, bytes, checksum == boost::endian::load_little_u32(header)};
}

class LogScanner {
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
    const bool begins_record =
        fragment.type == FragmentType::kFull || fragment.type == FragmentType::kFirst;
    const bool ends_record =
        fragment.type == FragmentType::kFull || fragment.type == FragmentType::kLast;
    is_past_damage_ |= !fragment.matches_checksum || begins_record == is_inside_record_;
    is_inside_record_ = !ends_record;

    if (is_past_damage_) {
      extent_.has_later_record |= fragment.matches_checksum && begins_record;
    } else if (ends_record) {
      extent_.intact_bytes = end;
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

  LogScanner scanner;
  std::string buffer(kBlockBytes, '\0');
  while (status.ok()) {
    rocksdb::Slice block;
    status = reader->Read(kBlockBytes, {}, &block, buffer.data(), nullptr);
    if (status.ok() && block.empty()) {
      return scanner.extent();
    }
    scanner.add_block(block.ToStringView());
  }
  return fail(Code::kUnavailable, "{}", status.ToString());
}

}  // namespace levee::rocks
