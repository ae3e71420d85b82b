#include "maintenance/recorded_erasures.h"

#include <mutex>

#include <rocksdb/env.h>
#include <xxhash.h>

#include "base/bytes.h"
#include "base/text.h"
#include "engines/rocksdb/files/format_file.h"
#include "maintenance/backup_directory.h"

namespace levee::maintenance {
namespace {

std::string with_checksum(std::string_view bytes) {
  const auto checksum = static_cast<std::int64_t>(XXH3_64bits(bytes.data(), bytes.size()));
  return ByteWriter().ascending(checksum).raw(bytes).take();
}

Result<v1::RecordedErasure> read_recorded_erasure(const std::filesystem::path& file) {
  std::string stored;
  const rocksdb::Status status = ReadFileToString(rocksdb::Env::Default(), file, &stored);
  if (!status.ok()) {
    return fail(Code::kUnavailable, "can't read {}: {}", file.string(), status.ToString());
  }

  ByteReader in(stored);
  in.ascending();
  const std::string bytes(in.rest());

  v1::RecordedErasure erasure;
  if (stored != with_checksum(bytes) || !erasure.ParseFromString(bytes)) {
    return fail(Code::kUnavailable,
                "{} is damaged. To restore without that erasure, remove the file, and erase "
                "again afterwards",
                file.string());
  }
  return erasure;
}

}  // namespace

Result<> write_recorded_erasure(const std::filesystem::path& directory,
                                const v1::RecordedErasure& erasure) {
  // A backup and a scrub may write the same file at once.
  static std::mutex writing;
  const std::scoped_lock lock(writing);

  if (std::error_code ignored; !exists(directory / kBackupMarker, ignored)) {
    return fail(Code::kNotFound, "there is no Levee backup in {}", directory.string());
  }
  LEVEE_TRY(rocks::create_folder(directory / kErasuresFolder));
  return rocks::replace_file(directory / kErasuresFolder / std::to_string(erasure.erasure().id()),
                             with_checksum(erasure.SerializeAsString()));
}

bool has_recorded_erasure(const std::filesystem::path& directory, std::int64_t id) {
  return read_recorded_erasure(directory / kErasuresFolder / std::to_string(id)).has_value();
}

Result<std::vector<v1::RecordedErasure>> read_recorded_erasures(
    const std::filesystem::path& directory) {
  const std::filesystem::path folder = directory / kErasuresFolder;

  std::vector<v1::RecordedErasure> erasures;
  std::error_code error;
  for (std::filesystem::directory_iterator file(folder, error); file != end(file);
       file.increment(error)) {
    if (parse_number<std::int64_t>(file->path().filename().string())) {
      erasures.push_back(LEVEE_TRY(read_recorded_erasure(file->path())));
    }
  }

  if (error && error != std::errc::no_such_file_or_directory) {
    return fail(Code::kUnavailable, "can't list {}: {}", folder.string(), error.message());
  }
  return erasures;
}

}  // namespace levee::maintenance
