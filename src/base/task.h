#pragma once

#include <functional>
#include <stop_token>
#include <utility>

#include <boost/asio/io_context.hpp>

#include "base/coroutine.h"
#include "base/tenant.h"

// A Task<T> is a coroutine. It starts when it is awaited or spawned, and stays on that loop until
// it ends.
//
// Nothing cancels a Task from outside, so what it borrows from its awaiter stays valid. One that
// may wait for long takes a std::stop_token, and returns early by itself.
//
// A Task works for a tenant, whose share of each resource it uses. It keeps its tenant whenever it
// waits through the functions below, but has none after a bare Asio operation.
namespace levee {

using Executor = boost::asio::io_context::executor_type;

using Callback = std::move_only_function<void()>;

// Suspends the calling Task, and hands `start` the callback that resumes it. That callback must be
// called exactly once, from any thread. This is the bridge to other threads and to drivers.
Task<> suspend(std::move_only_function<void(Callback resume)> start);

// As `suspend`, for a callback that is called on the Task's own loop after `start` has returned.
// A Task without a tenant resumes inside that call, so it doesn't wait behind the other work.
Task<> suspend_here(std::move_only_function<void(Callback resume)> start);

// Lets other work that is ready on this loop run first.
Task<> yield();

// Waits for that tenant's turn on this loop. The calling Task, and those that await it, work for
// that tenant from then on.
Task<> continue_as(TenantId tenant);

Task<> until_stopped(std::stop_token stop);

}  // namespace levee
