#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include <rocksdb/write_batch.h>

#include "base/fair_queue.h"
#include "base/loop.h"
#include "base/result.h"

namespace levee::rocks {

// Group commit: one thread gathers the writes that arrived during its last sync into one batch.
//
// A sync takes as long as its batch is large, so a batch has a limit, and tenants get equal shares
// of the bytes. A quiet tenant's write then waits for the batch in progress and for its own.
class Committer {
 public:
  using Fill = std::move_only_function<void(rocksdb::WriteBatch&)>;
  using Write = std::function<Result<>(rocksdb::WriteBatch&)>;

  // A request that is larger than this has a batch to itself.
  static constexpr std::size_t kMaxBatchBytes = 512 << 10;

  // A Fill that reads the database doesn't see what earlier ones have added to its batch. So one
  // that must see every earlier write asks to be first.
  enum class Place { kAny, kFirst };

  explicit Committer(Write write);

  // Runs `fill`, which adds about `bytes`, on the committer's thread, and returns when those writes
  // are synced and visible. They are atomic. One tenant's requests keep their order.
  Task<Result<>> commit(std::size_t bytes, Fill fill, Place place = Place::kAny);

 private:
  struct Request {
    std::size_t bytes;
    Fill fill;
    Place place;
    Result<>* result;
    Loop* loop;
    Callback resume;
  };

  static void resume_callers(std::vector<Request>& group, const Result<>& written);
  void close_group_after_others(Loop& loop, int slices);
  void take_group(std::vector<Request>& group);
  void run(const std::stop_token& stop);

  const Write write_;
  std::mutex mutex_;
  std::condition_variable_any ready_;
  FairQueue<Request> waiting_;
  bool is_group_ready_ = false;  // Set by the loop of the first request that is waiting.
  std::jthread thread_;
};

}  // namespace levee::rocks
