#include "base/task.h"

#include <optional>

#include <boost/asio/impl/src.hpp>  // Asio's own code is compiled here, once.
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "base/loop.h"

namespace levee {

namespace asio = boost::asio;

namespace {

// Suspends the calling Task, and passes `initiate` its continuation and the arguments.
template <class Initiate, class... Arguments>
Task<> with_continuation(Initiate initiate, Arguments... arguments) {
  asio::use_awaitable_t<Executor> token;
  return asio::async_initiate<decltype(token), void()>(initiate, token, std::move(arguments)...);
}

}  // namespace

Task<> suspend(std::move_only_function<void(Callback resume)> start) {
  const auto initiate = [](auto continuation, auto begin) {
    begin([&loop = Loop::current(), tenant = current_tenant(),
           continuation = std::move(continuation)]() mutable {
      loop.post(tenant, std::move(continuation));
    });
  };
  return with_continuation(initiate, std::move(start));
}

Task<> suspend_here(std::move_only_function<void(Callback resume)> start) {
  const auto initiate = [](auto continuation, auto begin) {
    begin([tenant = current_tenant(), continuation = std::move(continuation)]() mutable {
      if (tenant == TenantId::kNone) {
        const TenantScope scope(tenant);
        continuation();
      } else {
        Loop::current().post(tenant, std::move(continuation));
      }
    });
  };
  return with_continuation(initiate, std::move(start));
}

Task<> yield() {
  return suspend([](Callback resume) { resume(); });
}

Task<> continue_as(TenantId tenant) {
  return with_continuation(
      [tenant](auto continuation) { Loop::current().post(tenant, std::move(continuation)); });
}

Task<> until_stopped(std::stop_token stop) {
  std::optional<std::stop_callback<Callback>> on_stop;
  co_await suspend([&](Callback resume) { on_stop.emplace(stop, std::move(resume)); });
}

}  // namespace levee
