#include "cli/worker/output_relay.h"

#include <array>
#include <cstring>
#include <mutex>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace levee::cli {
namespace {

// Output that the destination refuses is dropped.
void write_all_to(int destination, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(destination, bytes.data(), bytes.size()));
    if (written <= 0) {
      return;
    }
    bytes.remove_prefix(written);
  }
}

}  // namespace

class OutputRelay::Reader {
 public:
  Reader(int pipe, int destination, std::size_t kept_bytes)
      : pipe_(pipe), destination_(destination), kept_bytes_(kept_bytes) {}
  ~Reader() { close(pipe_); }

  // Returns once every writer has closed the pipe.
  void relay_all() {
    pollfd wanted{.fd = pipe_, .events = POLLIN};
    while (TEMP_FAILURE_RETRY(poll(&wanted, 1, -1)) > 0 && (wanted.revents & POLLIN) != 0) {
      const std::scoped_lock lock(mutex_);
      relay_waiting();
    }
  }

  Tail tail() {
    const std::scoped_lock lock(mutex_);
    relay_waiting();
    return tail_;
  }

 private:
  // Takes only what is in the pipe now, so it neither waits for a writer nor chases one.
  void relay_waiting() {
    int waiting = 0;
    ioctl(pipe_, FIONREAD, &waiting);

    std::string bytes(waiting, '\0');
    const ssize_t count = TEMP_FAILURE_RETRY(read(pipe_, bytes.data(), bytes.size()));
    bytes.resize(std::max<ssize_t>(count, 0));
    write_all_to(destination_, bytes);

    tail_.total += bytes.size();
    tail_.bytes += bytes;
    if (tail_.bytes.size() > kept_bytes_) {
      tail_.bytes.erase(0, tail_.bytes.size() - kept_bytes_);
    }
  }

  const int pipe_;
  const int destination_;
  const std::size_t kept_bytes_;

  std::mutex mutex_;  // Guards `tail_`, and reads from the pipe.
  Tail tail_;
};

Result<std::unique_ptr<OutputRelay>> OutputRelay::open(int destination, std::size_t kept_bytes) {
  std::array ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail(Code::kUnavailable, "can't make a pipe: {}", std::strerror(errno));
  }
  return std::make_unique<OutputRelay>(ends[0], ends[1], destination, kept_bytes);
}

OutputRelay::OutputRelay(int read_end, int write_end, int destination, std::size_t kept_bytes)
    : write_end_(write_end), reader_(std::make_shared<Reader>(read_end, destination, kept_bytes)) {
  std::thread([reader = reader_] { reader->relay_all(); }).detach();
}

OutputRelay::~OutputRelay() {
  close(write_end_);
}

OutputRelay::Tail OutputRelay::tail() const {
  return reader_->tail();
}

}  // namespace levee::cli
