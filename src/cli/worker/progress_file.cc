#include "cli/worker/progress_file.h"

#include <cstring>

#include <sys/mman.h>
#include <unistd.h>

#include "queue/job.h"
#include "wire/json_reader.h"

namespace levee::cli {

Result<std::unique_ptr<ProgressFile>> ProgressFile::create(std::string_view progress) {
  auto file = std::make_unique<ProgressFile>(memfd_create("progress", MFD_CLOEXEC));
  if (file->descriptor_ < 0 ||
      pwrite(file->descriptor_, progress.data(), progress.size(), 0) != std::ssize(progress)) {
    return fail(Code::kUnavailable, "can't make a file for progress: {}", std::strerror(errno));
  }
  return file;
}

ProgressFile::~ProgressFile() {
  close(descriptor_);
}

std::string ProgressFile::path() const {
  return fmt::format("/proc/{}/fd/{}", getpid(), descriptor_);
}

Result<std::string> ProgressFile::read() const {
  std::string text(queue::kMaxProgressBytes + 1, '\0');
  const ssize_t size = pread(descriptor_, text.data(), text.size(), 0);
  if (size <= 0) {
    return "";
  }
  if (size == std::ssize(text)) {
    return invalid("progress must be at most {} bytes", queue::kMaxProgressBytes);
  }

  text.resize(size);
  return wire::checked_json("progress", text);
}

}  // namespace levee::cli
