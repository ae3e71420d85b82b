#include "base/loop.h"

#include <exception>
#include <future>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <pthread.h>

#include "base/result.h"

namespace levee {
namespace {

// The helper then gets about a quarter of a core that the loop keeps busy.
constexpr int kHelperNiceness = 5;

thread_local Loop* running_loop = nullptr;

std::chrono::nanoseconds steady_time() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

// Marks a loop as this thread's, and keeps it from stopping for lack of work.
class Running {
 public:
  explicit Running(Loop& loop)
      : outer_(std::exchange(running_loop, &loop)), work_(loop.executor()) {}
  ~Running() { running_loop = outer_; }

 private:
  Loop* outer_;
  boost::asio::executor_work_guard<Executor> work_;
};

// The coroutine at the bottom of a spawned task. It destroys itself when it ends.
struct Spawned {
  struct promise_type : RootFrame {
    promise_type() = default;

    Spawned get_return_object() {
      handle = std::coroutine_handle<promise_type>::from_promise(*this);
      return {*this};
    }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}

    // The exception comes out of the call that runs the loop.
    void unhandled_exception() {
      loop->post([exception = std::current_exception()] { std::rethrow_exception(exception); });
    }

    RootFrame* const root = this;
  };

  RootFrame& root;
};

// Runs `task`, and tells whether it ended without suspending.
class Started : public std::suspend_always {
 public:
  explicit Started(Task<> task) : awaiter_(std::move(task).operator co_await()) {}

  bool await_suspend(std::coroutine_handle<Spawned::promise_type> root) {
    has_suspended_ = awaiter_.await_suspend(root);
    return has_suspended_;
  }
  bool await_resume() {
    awaiter_.await_resume();
    return !has_suspended_;
  }

 private:
  Task<>::Awaiter awaiter_;
  bool has_suspended_ = false;
};

// `done` is never called inside `spawn`.
Spawned run_spawned(Loop& loop, Task<> task, Callback done) {
  const bool has_ended_at_once = co_await Started(std::move(task));
  if (done && has_ended_at_once) {
    loop.post(std::move(done));
  } else if (done) {
    done();
  }
}

}  // namespace

// An io_context that waits on its condition variable is signalled after the posting thread has
// unlocked it. By then it may have run the work and been destroyed. A context that has ever had a
// timer waits in epoll instead, and is woken under the lock, so this creates one.
Loop::Loop(std::size_t index) : index_(index), run_queue_(steady_time) {
  const boost::asio::steady_timer timer(context_);
}

Loop& Loop::current() {
  LEVEE_CHECK(running_loop != nullptr);
  return *running_loop;
}

bool Loop::is_current() const {
  return running_loop == this;
}

void Loop::post(Callback work) {
  boost::asio::post(executor(), std::move(work));
}

void Loop::post(TenantId tenant, Callback work) {
  if (tenant == TenantId::kNone) {
    post(std::move(work));
  } else if (is_current()) {
    run_queue_.push(tenant, std::move(work));
    schedule_slice();
  } else {
    boost::asio::post(executor(), [this, tenant, work = std::move(work)]() mutable {
      post(tenant, std::move(work));
    });
  }
}

// Between two slices, Asio polls the sockets and runs the work that has no tenant.
void Loop::schedule_slice() {
  if (std::exchange(is_slice_scheduled_, true)) {
    return;
  }

  boost::asio::post(executor(), [this] {
    run_queue_.run_slice();
    is_slice_scheduled_ = false;
    if (!run_queue_.empty()) {
      schedule_slice();
    }
  });
}

BlockingPool& Loop::helper() {
  return helper_ ? *helper_ : helper_.emplace(1, kHelperNiceness);
}

void Loop::spawn(Task<> task, Callback done, TenantId tenant) {
  if (!is_current() || (tenant != TenantId::kNone && tenant != current_tenant())) {
    return post(tenant, [this, tenant, task = std::move(task), done = std::move(done)]() mutable {
      spawn(std::move(task), std::move(done), tenant);
    });
  }

  // On the loop's own thread, the task starts inside this call.
  const TenantScope scope(tenant);
  RootFrame& root = run_spawned(*this, std::move(task), std::move(done)).root;
  root.loop = this;
  root.handle.resume();
}

void Loop::run() {
  const Running running(*this);
  context_.run();
}

void Loop::stop() {
  context_.stop();
}

void Loop::run_until_idle() {
  context_.restart();
  const Running running(*this);
  context_.poll();
}

void Loop::run_until(const std::function<bool()>& done) {
  context_.restart();
  const Running running(*this);
  while (!done()) {
    context_.run_one();
  }
}

Loops::Loops(std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) {
    Loop& loop = *loops_.emplace_back(std::make_unique<Loop>(index));
    threads_.emplace_back([&loop] {
      pthread_setname_np(pthread_self(), "levee-loop");
      loop.run();
    });
  }
}

void Loops::stop() {
  for (const auto& loop : loops_) {
    loop->stop();
  }
  threads_.clear();
}

Loop& Loops::owner_of(std::string_view key) {
  return *loops_[std::hash<std::string_view>{}(key) % loops_.size()];
}

Task<> run_on(Loop& loop, Task<> task, TenantId tenant) {
  if (loop.is_current() && tenant == current_tenant()) {
    return task;
  }
  return suspend([&loop, tenant, task = std::move(task)](Callback resume) mutable {
    loop.spawn(std::move(task), std::move(resume), tenant);
  });
}

void block_on(Loop& loop, Task<> task) {
  LEVEE_CHECK(running_loop == nullptr);

  std::promise<void> done;
  const std::future<void> ended = done.get_future();
  loop.spawn(std::move(task), [done = std::move(done)]() mutable { done.set_value(); });
  ended.wait();
}

Task<> run_all(std::vector<Task<>> tasks) {
  if (tasks.size() <= 1) {
    for (Task<>& task : tasks) {
      co_await std::move(task);
    }
    co_return;
  }

  std::size_t running = tasks.size();
  Callback all_done;
  co_await suspend([&](Callback resume) {
    all_done = std::move(resume);
    const auto count_done = [&] {
      if (--running == 0) {
        all_done();
      }
    };
    for (Task<>& task : tasks) {
      Loop::current().spawn(std::move(task), count_done, current_tenant());
    }
  });
}

}  // namespace levee
