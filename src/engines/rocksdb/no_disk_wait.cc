#include "engines/rocksdb/no_disk_wait.h"

#include <utility>

#include <fcntl.h>
#include <rocksdb/file_system.h>
#include <sys/uio.h>
#include <unistd.h>

namespace levee::rocks {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

thread_local NoDiskWaitScope* thread_impatience = nullptr;

// RocksDB doesn't lend its descriptor, so this has one of its own. If that can't be opened, or the
// file system can't read without waiting, every impatient read gives up.
class ImpatientFile final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  ImpatientFile(std::unique_ptr<rocksdb::FSRandomAccessFile> plain, const std::string& path)
      : FSRandomAccessFileOwnerWrapper(std::move(plain)),
        descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}
  ~ImpatientFile() override { close(descriptor_); }

  IOStatus Read(std::uint64_t offset, std::size_t size, const IOOptions& options,
                rocksdb::Slice* result, char* room, IODebugContext* debug) const override {
    NoDiskWaitScope* const impatience = NoDiskWaitScope::current();
    if (impatience == nullptr) {
      return target()->Read(offset, size, options, result, room, debug);
    }

    const iovec into{.iov_base = room, .iov_len = size};
    const bool is_read =
        impatience->may_read_block() &&
        std::cmp_equal(preadv2(descriptor_, &into, 1, static_cast<off_t>(offset), RWF_NOWAIT),
                       size);
    *result = {room, is_read ? size : 0};
    return is_read ? IOStatus::OK() : impatience->give_up();
  }

  IOStatus Prefetch(std::uint64_t offset, std::size_t size, const IOOptions& options,
                    IODebugContext* debug) override {
    return NoDiskWaitScope::current() != nullptr ? IOStatus::OK()
                                                 : target()->Prefetch(offset, size, options, debug);
  }

 private:
  const int descriptor_;
};

class ImpatientFiles final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "levee.ImpatientFiles"; }

  IOStatus NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               IODebugContext* debug) override {
    if (NoDiskWaitScope* const impatience = NoDiskWaitScope::current()) {
      return impatience->give_up();
    }

    IOStatus opened = target()->NewRandomAccessFile(path, options, file, debug);
    if (opened.ok()) {
      *file = std::make_unique<ImpatientFile>(std::move(*file), path);
    }
    return opened;
  }
};

}  // namespace

NoDiskWaitScope::NoDiskWaitScope() {
  thread_impatience = this;
}

NoDiskWaitScope::~NoDiskWaitScope() {
  thread_impatience = nullptr;
}

NoDiskWaitScope* NoDiskWaitScope::current() {
  return thread_impatience;
}

IOStatus NoDiskWaitScope::give_up() {
  has_given_up_ = true;
  return IOStatus::TimedOut("the read would have to wait");
}

std::unique_ptr<rocksdb::Env> impatient_env(rocksdb::Env& plain) {
  return rocksdb::NewCompositeEnv(std::make_shared<ImpatientFiles>(plain.GetFileSystem()));
}

}  // namespace levee::rocks
