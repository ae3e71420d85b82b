#include "base/blocking_pool.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace levee {

BlockingPool::BlockingPool(std::size_t threads)
    : threads_(std::make_unique<boost::asio::thread_pool>(threads)) {}

BlockingPool::~BlockingPool() {
  threads_->join();
}

Task<> BlockingPool::run(Callback work) {
  co_await suspend([&](Callback resume) {
    boost::asio::post(*threads_, [&work, resume = std::move(resume)]() mutable {
      work();
      resume();
    });
  });
}

}  // namespace levee
