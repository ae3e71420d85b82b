#include "engines/rocksdb/committer.h"

#include <map>

#include <pthread.h>

namespace levee::rocks {
namespace {

constexpr std::int64_t kQuantumBytes = 32 << 10;

}  // namespace

Committer::Committer(Write write)
    : write_(std::move(write)),
      waiting_(kQuantumBytes),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

Task<Result<>> Committer::commit(std::size_t bytes, Fill fill) {
  Result<> result;
  co_await suspend_here([&](Callback resume) {
    Loop& loop = Loop::current();
    const std::scoped_lock lock(mutex_);
    waiting_.push(current_tenant(), {bytes, std::move(fill), &result, &loop, std::move(resume)});

    // The wake-up takes a turn on the loop, so that the tenants which are ready there run first,
    // and share the sync.
    if (waiting_.size() == 1) {
      loop.post(Tenant::of_operation("commit").id(),
                [arrived = arrived_] { arrived->notify_one(); });
    }
  });
  co_return result;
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
  do {
    auto [tenant, request] = waiting_.pop();
    waiting_.charge(tenant, static_cast<std::int64_t>(request.bytes));
    bytes += request.bytes;
    group.push_back(std::move(request));
  } while (!waiting_.empty() && bytes + waiting_.peek().bytes <= kMaxBatchBytes);
}

void Committer::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "levee-commit");

  rocksdb::WriteBatch batch;
  std::vector<Request> group;

  while (true) {
    {
      std::unique_lock lock(mutex_);
      if (!arrived_->wait(lock, stop, [this] { return !waiting_.empty(); })) {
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
