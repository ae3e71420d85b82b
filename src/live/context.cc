#include "live/context.h"

namespace levee::live {
namespace {

struct IndexedWork {
  Task<> run() {
    while (result && next < count) {
      Result<> done = co_await work(next++);
      if (!done) {
        result = std::move(done);
      }
    }
  }

  std::size_t count;
  std::function<Task<Result<>>(std::size_t)> work;
  std::size_t next = 0;
  Result<> result;
};

}  // namespace

Task<Result<>> for_each_index(std::size_t count, std::size_t width,
                              std::function<Task<Result<>>(std::size_t)> work) {
  IndexedWork shared{count, std::move(work)};

  std::vector<Task<>> workers;
  while (workers.size() < std::min(count, width)) {
    workers.push_back(shared.run());
  }
  co_await run_all(std::move(workers));
  co_return shared.result;
}

}  // namespace levee::live
