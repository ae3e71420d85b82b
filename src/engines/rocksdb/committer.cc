#include "engines/rocksdb/committer.h"

#include <map>

#include <pthread.h>

namespace levee::rocks {

Committer::Committer(Write write)
    : write_(std::move(write)), thread_([this](const std::stop_token& stop) { run(stop); }) {}

Task<Result<>> Committer::commit(Fill fill) {
  Result<> result;
  co_await suspend_here([&](Callback resume) {
    Loop& loop = Loop::current();
    const std::scoped_lock lock(mutex_);
    waiting_.push_back({std::move(fill), &result, &loop, std::move(resume)});

    // The thread is woken through the loop, so that the requests which the loop has already
    // received run first, and share the sync.
    if (waiting_.size() == 1) {
      loop.post([this] { arrived_.notify_one(); });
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

void Committer::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "levee-commit");

  rocksdb::WriteBatch batch;
  std::vector<Request> group;

  while (true) {
    {
      std::unique_lock lock(mutex_);
      if (!arrived_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
        return;
      }
      group.swap(waiting_);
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
