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

thread_local NoDiskWaitScope* current_scope = nullptr;

// RocksDB doesn't expose its file descriptor, so this class opens its own. If that fails, or the
// file system can't read without waiting, every read in a NoDiskWaitScope gives up.
class NoDiskWaitFile final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  NoDiskWaitFile(std::unique_ptr<rocksdb::FSRandomAccessFile> base, const std::string& path)
      : FSRandomAccessFileOwnerWrapper(std::move(base)),
        descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}
  ~NoDiskWaitFile() override { close(descriptor_); }

  IOStatus Read(std::uint64_t offset, std::size_t size, const IOOptions& options,
                rocksdb::Slice* result, char* buffer, IODebugContext* debug) const override {
    NoDiskWaitScope* const scope = NoDiskWaitScope::current();
    if (scope == nullptr) {
      return target()->Read(offset, size, options, result, buffer, debug);
    }

    const iovec into{.iov_base = buffer, .iov_len = size};
    const bool is_read =
        scope->may_read_block() &&
        std::cmp_equal(preadv2(descriptor_, &into, 1, static_cast<off_t>(offset), RWF_NOWAIT),
                       size);
    *result = {buffer, is_read ? size : 0};
    return is_read ? IOStatus::OK() : scope->give_up();
  }

  IOStatus Prefetch(std::uint64_t offset, std::size_t size, const IOOptions& options,
                    IODebugContext* debug) override {
    return NoDiskWaitScope::current() != nullptr ? IOStatus::OK()
                                                 : target()->Prefetch(offset, size, options, debug);
  }

 private:
  const int descriptor_;
};

class NoDiskWaitFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "levee.NoDiskWaitFileSystem"; }

  IOStatus NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               IODebugContext* debug) override {
    if (NoDiskWaitScope* const scope = NoDiskWaitScope::current()) {
      return scope->give_up();
    }

    IOStatus opened = target()->NewRandomAccessFile(path, options, file, debug);
    if (opened.ok()) {
      *file = std::make_unique<NoDiskWaitFile>(std::move(*file), path);
    }
    return opened;
  }
};

}  // namespace

NoDiskWaitScope::NoDiskWaitScope() {
  current_scope = this;
}

NoDiskWaitScope::~NoDiskWaitScope() {
  current_scope = nullptr;
}

NoDiskWaitScope* NoDiskWaitScope::current() {
  return current_scope;
}

IOStatus NoDiskWaitScope::give_up() {
  has_given_up_ = true;
  return IOStatus::TimedOut("the read would have to wait");
}

std::unique_ptr<rocksdb::Env> no_disk_wait_env(rocksdb::Env& base) {
  return rocksdb::NewCompositeEnv(std::make_shared<NoDiskWaitFileSystem>(base.GetFileSystem()));
}

}  // namespace levee::rocks
