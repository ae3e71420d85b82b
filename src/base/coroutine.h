#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

// The coroutine type, Task. base/task.h says how to use it.
//
// Awaiting a Task calls it like a function. If it ends without suspending, as most do, it simply
// returns to its awaiter. Otherwise the awaiter suspends too, and the Task resumes it when it ends.
namespace levee {

class Loop;

// The bottom of a stack of Tasks that await one another. Destroying it destroys them all.
struct RootFrame {
  Loop* loop = nullptr;
  std::coroutine_handle<> handle;
};

// What the promise of every Task has, whatever its result.
struct TaskFrame {
  struct ResumeAwaiter : std::suspend_always {
    template <class Promise>
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> ended) noexcept {
      return ended.promise().awaiter;
    }
  };

  std::suspend_always initial_suspend() noexcept { return {}; }
  ResumeAwaiter final_suspend() noexcept { return {}; }
  void unhandled_exception() noexcept { exception = std::current_exception(); }

  RootFrame* root = nullptr;
  std::coroutine_handle<> handle;
  std::coroutine_handle<> awaiter = std::noop_coroutine();  // Set once the Task has suspended.
  std::exception_ptr exception;
};

template <class T>
struct TaskResult : TaskFrame {
  template <class Value>
  void return_value(Value&& given) {
    value.emplace(std::forward<Value>(given));
  }
  T take() { return std::move(*value); }

  std::optional<T> value;
};

template <>
struct TaskResult<void> : TaskFrame {
  void return_void() {}
  void take() {}
};

template <class T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : TaskResult<T> {
    promise_type() = default;  // As an aggregate, it would be built from the coroutine's arguments.

    Task get_return_object() {
      this->handle = std::coroutine_handle<promise_type>::from_promise(*this);
      return Task(this);
    }
  };

  Task() = default;
  Task(Task&& other) noexcept : promise_(std::exchange(other.promise_, nullptr)) {}
  Task& operator=(Task other) noexcept {
    std::swap(promise_, other.promise_);
    return *this;
  }
  ~Task() {
    if (promise_ != nullptr) {
      std::coroutine_handle<promise_type>::from_promise(*promise_).destroy();
    }
  }

  // It takes the Task over, so that the coroutine's arguments are destroyed as soon as it ends.
  class Awaiter {
   public:
    explicit Awaiter(promise_type* promise) : promise_(promise) {}
    Awaiter(const Awaiter&) = delete;
    ~Awaiter() { const Task abandoned(promise_); }

    bool await_ready() const noexcept { return false; }

    template <class Promise>
    bool await_suspend(std::coroutine_handle<Promise> awaiter) {
      promise_type& promise = *promise_;
      promise.root = awaiter.promise().root;

      const auto called = std::coroutine_handle<promise_type>::from_promise(promise);
      called.resume();
      promise.awaiter = awaiter;
      return !called.done();
    }

    T await_resume() {
      const Task ended(std::exchange(promise_, nullptr));
      if (ended.promise_->exception) {
        std::rethrow_exception(ended.promise_->exception);
      }
      return ended.promise_->take();
    }

   private:
    promise_type* promise_;
  };

  Awaiter operator co_await() && { return Awaiter(std::exchange(promise_, nullptr)); }

 private:
  explicit Task(promise_type* promise) : promise_(promise) {}

  promise_type* promise_ = nullptr;
};

// Resumes a suspended Task, inside the call. Call it once, on the Task's loop. If it is destroyed
// first, on any thread, the loop destroys the Task and those that await it.
class Continuation {
 public:
  explicit Continuation(TaskFrame& frame) : frame_(&frame) {}
  Continuation(Continuation&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}
  ~Continuation() {
    if (frame_ != nullptr) {
      abandon();
    }
  }

  void operator()() { std::exchange(frame_, nullptr)->handle.resume(); }

 private:
  void abandon();

  TaskFrame* frame_;
};

// Awaiting it suspends the Task, and then calls `start` with the Task's Continuation.
template <class Start>
class [[nodiscard]] Suspension : public std::suspend_always {
 public:
  explicit Suspension(Start start) : start_(std::move(start)) {}

  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> suspended) {
    Start start = std::move(start_);  // The Task may resume, and destroy this, inside the call.
    start(Continuation(suspended.promise()));
  }

 private:
  Start start_;
};

}  // namespace levee
