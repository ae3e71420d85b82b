#include "engines/rocksdb/files/format_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <rocksdb/env.h>

#include "base/text.h"
#include "engines/rocksdb/files/permissions.h"

namespace levee::rocks {
namespace {

constexpr const char* kFormatPrefix = "levee ";
constexpr const char* kUnfinishedSalvageFile = "UNFINISHED_SALVAGE";

Result<> check_write(const std::filesystem::path& folder, const rocksdb::Status& status) {
  if (!status.ok()) {
    return fail(Code::kUnavailable, "can't write to {}: {}", folder.string(), status.ToString());
  }
  return {};
}

}  // namespace

Result<> replace_file(const std::filesystem::path& file, std::string_view bytes) {
  rocksdb::Env& env = *rocksdb::Env::Default();
  const std::filesystem::path folder = file.parent_path();
  const std::string temporary = file.string() + ".new";

  LEVEE_TRY(check_write(folder, WriteStringToFile(&env, bytes, temporary, /*should_sync=*/true)));
  LEVEE_TRY(check_write(folder, env.RenameFile(temporary, file)));
  return sync_folder(folder);
}

Result<> write_format(const std::filesystem::path& folder, int version) {
  return replace_file(folder / kFormatFile, fmt::format("{}{}\n", kFormatPrefix, version));
}

Result<> mark_unfinished_restore(const std::filesystem::path& folder) {
  return replace_file(folder / kFormatFile, "an unfinished restore");
}

Result<> mark_unfinished_salvage(const std::filesystem::path& folder) {
  LEVEE_TRY(check_write(
      folder, WriteStringToFile(rocksdb::Env::Default(), "", folder / kUnfinishedSalvageFile,
                                /*should_sync=*/true)));
  return sync_folder(folder);
}

Result<> mark_finished_salvage(const std::filesystem::path& folder) {
  if (has_unfinished_salvage(folder)) {
    LEVEE_TRY(
        check_write(folder, rocksdb::Env::Default()->DeleteFile(folder / kUnfinishedSalvageFile)));
  }
  return sync_folder(folder);
}

bool has_unfinished_salvage(const std::filesystem::path& folder) {
  std::error_code ignored;
  return exists(folder / kUnfinishedSalvageFile, ignored);
}

Result<> create_folder(const std::filesystem::path& folder) {
  std::error_code error;
  const bool is_new = std::filesystem::create_directories(folder, error);
  if (error) {
    return fail(Code::kUnavailable, "can't create the directory {}: {}", folder.string(),
                error.message());
  }

  if (is_new) {
    std::ignore = sync_folder(folder / "..");  // A parent need not be readable.
  }
  return {};
}

void make_store_private(const std::filesystem::path& folder) {
  make_private(folder,
               {kFormatFile, kDatabaseFolder, "folders", "foundationdb", "migration.sqlite",
                "migration.sqlite-shm", "migration.sqlite-wal", "search", kRingQueueMarker});
}

Result<> sync_folder(const std::filesystem::path& folder) {
  std::unique_ptr<rocksdb::Directory> directory;
  LEVEE_TRY(check_write(folder, rocksdb::Env::Default()->NewDirectory(folder, &directory)));
  return check_write(folder, directory->Fsync());
}

Result<std::optional<int>> check_format(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / kFormatFile;

  rocksdb::Status status = rocksdb::Env::Default()->FileExists(file);
  if (status.IsNotFound()) {
    return std::nullopt;
  }

  std::string text;
  if (status.ok()) {
    status = rocksdb::ReadFileToString(rocksdb::Env::Default(), file, &text);
  }
  if (!status.ok()) {
    return fail(Code::kUnavailable, "can't use {}: {}", file.string(), status.ToString());
  }

  const absl::string_view digits =
      absl::StripPrefix(absl::StripAsciiWhitespace(text), kFormatPrefix);
  const std::optional<int> version = parse_number<int>({digits.data(), digits.size()});
  if (!version || *version < 1) {
    return fail(Code::kFailedPrecondition, "{} names no Levee storage format: it holds {}",
                file.string(), quote(text));
  }
  if (*version > kFormatVersion) {
    return fail(Code::kFailedPrecondition,
                "{} has storage format {}, and this Levee reads up to format {}: use a newer Levee",
                folder.string(), *version, kFormatVersion);
  }
  return version;
}

}  // namespace levee::rocks
