#pragma once

#include <cstddef>
#include <memory>

#include "base/task.h"

namespace boost::asio {
class thread_pool;
}

namespace levee {

// A fixed number of threads for work that would block a loop, such as reading a disk.
class BlockingPool {
 public:
  explicit BlockingPool(std::size_t threads);
  ~BlockingPool();

  // Runs `work` on one of the threads, and resumes the caller after it.
  Task<> run(Callback work);

 private:
  std::unique_ptr<boost::asio::thread_pool> threads_;
};

}  // namespace levee
