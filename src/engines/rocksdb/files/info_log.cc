#include "engines/rocksdb/files/info_log.h"

#include <array>
#include <cstdio>

#include <spdlog/spdlog.h>

#include "base/text.h"

namespace levee::rocks {
namespace {

constexpr std::size_t kMaxInfoLineBytes = 512;

class ErrorLogger final : public rocksdb::Logger {
 public:
  ErrorLogger() : Logger(rocksdb::InfoLogLevel::ERROR_LEVEL) {}

  void Logv(const char* /*format*/, va_list /*arguments*/) override {}

  void Logv(rocksdb::InfoLogLevel level, const char* format, va_list arguments) override {
    if (level != rocksdb::InfoLogLevel::ERROR_LEVEL &&
        level != rocksdb::InfoLogLevel::FATAL_LEVEL) {
      return;
    }

    // Keys come only on the lines after the first, where RocksDB lists a failed edit's files.
    std::array<char, kMaxInfoLineBytes> text{};
    std::ignore = std::vsnprintf(text.data(), text.size(), format, arguments);
    spdlog::warn("RocksDB: {}", printable(cut_at(text.data(), '\n').before));
  }
};

}  // namespace

std::shared_ptr<rocksdb::Logger> error_logger() {
  return std::make_shared<ErrorLogger>();
}

void remove_info_logs(rocksdb::Env& env, const std::filesystem::path& files) {
  std::vector<std::string> names;
  env.GetChildren(files, &names).PermitUncheckedError();

  for (const std::string& name : names) {
    if (name == "LOG" || name.starts_with("LOG.old.")) {
      env.DeleteFile(files / name).PermitUncheckedError();
    }
  }
}

}  // namespace levee::rocks
