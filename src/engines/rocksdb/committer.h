#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include <rocksdb/write_batch.h>

#include "base/loop.h"
#include "base/result.h"

namespace levee::rocks {

// Group commit: one thread gathers the writes that arrived during its last sync into one batch.
class Committer {
 public:
  using Fill = std::move_only_function<void(rocksdb::WriteBatch&)>;
  using Write = std::function<Result<>(rocksdb::WriteBatch&)>;

  explicit Committer(Write write);

  // Runs `fill` on the committer's thread, in order of arrival, and returns when the writes that it
  // added are synced and visible. Those writes are atomic.
  Task<Result<>> commit(Fill fill);

 private:
  struct Request {
    Fill fill;
    Result<>* result;
    Loop* loop;
    Callback resume;
  };

  static void resume_callers(std::vector<Request>& group, const Result<>& written);
  void run(const std::stop_token& stop);

  const Write write_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<Request> waiting_;
  std::jthread thread_;
};

}  // namespace levee::rocks
