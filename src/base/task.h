#pragma once

#include <functional>
#include <stop_token>
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>

namespace levee {

using Executor = boost::asio::io_context::executor_type;

// A coroutine. It starts when it is awaited or spawned, and stays on that loop until it ends.
//
// Nothing cancels a Task from outside, so what it borrows from its awaiter stays valid. One that
// may wait for long takes a std::stop_token, and returns early by itself.
template <class T = void>
using Task = boost::asio::awaitable<T, Executor>;

using Callback = std::move_only_function<void()>;

// Suspends the calling Task, and hands `start` the callback that resumes it. That callback must be
// called exactly once, from any thread. This is the bridge to other threads and to drivers.
Task<> suspend(std::move_only_function<void(Callback resume)> start);

// As `suspend`, for a callback that is called on the Task's own loop after `start` has returned.
// The Task resumes inside that call, so it doesn't wait behind the other work that is ready.
Task<> suspend_here(std::move_only_function<void(Callback resume)> start);

// Lets everything else that is ready on this loop run first.
Task<> yield();

Task<> until_stopped(std::stop_token stop);

}  // namespace levee
