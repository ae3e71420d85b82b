#include "engines/rocksdb/committer.h"

#include <map>

#include <pthread.h>

namespace levee::rocks {
namespace {

constexpr std::int64_t kQuantumBytes = 32 << 10;
constexpr int kMaxSlicesForGroup = 3;

}  // namespace

Committer::Committer(Write write)
    : write_(std::move(write)),
      waiting_(kQuantumBytes),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

Task<Result<>> Committer::commit(std::size_t bytes, Fill fill, Place place) {
  Result<> result;
  co_await suspend_here([&](Callback resume) {
    Loop& loop = Loop::current();
    const std::scoped_lock lock(mutex_);
    waiting_.push(current_tenant(),
                  {bytes, std::move(fill), place, &result, &loop, std::move(resume)});

    if (waiting_.size() == 1) {
      close_group_after_others(loop, kMaxSlicesForGroup);
    }
  });
  co_return result;
}

// Lets the loop run its other requests first, so that they share the sync. A loop that stays busy
// gets only a few slices of time for that.
void Committer::close_group_after_others(Loop& loop, int slices) {
  loop.post([this, &loop, slices] {
    if (slices > 0 && loop.has_backlog()) {
      return close_group_after_others(loop, slices - 1);
    }

    {
      const std::scoped_lock lock(mutex_);
      is_group_ready_ = true;
    }
    ready_.notify_one();
  });
}

// Wakes each loop once for the whole group. A wake-up for each request would make the loop and this
// thread switch back and forth.
void Committer::resume_callers(std::vector<Request>& group, const Result<>& written) {
  std::map<Loop*, std::vector<Callback>> by_loop;
  for (Request& request : group) {
    *request.result = written;
    by_loop[request.loop].push_back(std::move(request.resume));
  }

  for (auto& [loop, resumes] : by_loop) {
    loop->post([all = std::move(resumes)]() mutable {
      for (Callback& resume : all) {
        resume();
      }
    });
  }
}

// Needs the lock.
void Committer::take_group(std::vector<Request>& group) {
  std::size_t bytes = 0;
  const auto may_join = [&](const Request& request) {
    return request.place == Place::kAny && bytes + request.bytes <= kMaxBatchBytes;
  };

  do {
    auto [tenant, request] = waiting_.pop();
    waiting_.charge(tenant, static_cast<std::int64_t>(request.bytes));
    bytes += request.bytes;
    group.push_back(std::move(request));
  } while (!waiting_.empty() && may_join(waiting_.peek()));
  is_group_ready_ = !waiting_.empty();
}

void Committer::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "levee-commit");

  rocksdb::WriteBatch batch;
  std::vector<Request> group;

  while (true) {
    {
      std::unique_lock lock(mutex_);
      if (!ready_.wait(lock, stop, [this] { return is_group_ready_; })) {
        return;
      }
      take_group(group);
    }

    for (Request& request : group) {
      request.fill(batch);
    }
    resume_callers(group, write_(batch));
    group.clear();
    batch.Clear();
  }
}

}  // namespace levee::rocks
