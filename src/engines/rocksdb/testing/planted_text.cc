#include "engines/rocksdb/testing/planted_text.h"

#include <array>

#include <rocksdb/env.h>
#include <rocksdb/sst_dump_tool.h>

#include "base/testing/support.h"

namespace levee::rocks {
namespace {

// Empty for a file that RocksDB has just deleted.
std::string bytes_in_file(const std::filesystem::path& file) {
  std::string bytes;
  ReadFileToString(rocksdb::Env::Default(), file, &bytes).PermitUncheckedError();
  return bytes;
}

// The tool writes beside its input, so it gets a copy.
std::string dump_table(const std::string& table) {
  const TemporaryFolder scratch;
  const std::string copy = scratch.path() / "1.sst";
  EXPECT_TRUE(WriteStringToFile(rocksdb::Env::Default(), table, copy).ok());

  const std::string file_flag = "--file=" + copy;
  const std::array arguments = {"sst_dump", file_flag.c_str(), "--command=raw"};
  ::testing::internal::CaptureStdout();
  rocksdb::SSTDumpTool().Run(arguments.size(), arguments.data());
  ::testing::internal::GetCapturedStdout();

  return bytes_in_file(scratch.path() / "1_dump.txt");
}

}  // namespace

std::vector<std::string> files_holding(const std::filesystem::path& folder, std::string_view text) {
  const std::string hex = rocksdb::Slice(text).ToString(/*hex=*/true);

  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    // Closing LOCK would release the store's lock.
    if (entry.is_directory() || entry.path().filename() == "LOCK") {
      continue;
    }

    std::string bytes = bytes_in_file(entry.path());
    if (entry.path().extension() == ".sst" && !bytes.empty()) {
      bytes += dump_table(bytes);
    }
    if (bytes.contains(text) || bytes.contains(hex)) {
      names.push_back(entry.path().filename());
    }
  }
  return names;
}

}  // namespace levee::rocks
