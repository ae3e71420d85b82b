#include "engines/rocksdb/format_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <rocksdb/env.h>

#include "base/text.h"

namespace levee::rocks {
namespace {

constexpr const char* kFormatPrefix = "levee ";

}  // namespace

Result<> write_format(const std::filesystem::path& folder) {
  rocksdb::Env& env = *rocksdb::Env::Default();
  const std::string draft = folder / "FORMAT.new";
  const std::string text = fmt::format("{}{}\n", kFormatPrefix, kFormatVersion);

  std::unique_ptr<rocksdb::Directory> directory;
  rocksdb::Status status = rocksdb::WriteStringToFile(&env, text, draft, /*should_sync=*/true);
  if (status.ok()) {
    status = env.RenameFile(draft, folder / "FORMAT");
  }
  if (status.ok()) {
    status = env.NewDirectory(folder, &directory);
  }
  if (status.ok()) {
    status = directory->Fsync();
  }
  if (!status.ok()) {
    return fail(Code::kUnavailable, "can't write to {}: {}", folder.string(), status.ToString());
  }
  return {};
}

Result<bool> check_format(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / "FORMAT";

  rocksdb::Status status = rocksdb::Env::Default()->FileExists(file);
  if (status.IsNotFound()) {
    return false;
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
  return true;
}

}  // namespace levee::rocks
