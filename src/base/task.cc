#include "base/task.h"

#include <optional>

#include <boost/asio/impl/src.hpp>  // Asio's own code is compiled here, once.
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace levee {

namespace asio = boost::asio;

Task<> suspend(std::move_only_function<void(Callback resume)> start) {
  const auto initiate = [](auto continuation, auto begin) {
    begin([continuation = std::move(continuation)]() mutable {
      const Executor executor = continuation.get_executor();
      asio::post(executor, std::move(continuation));
    });
  };

  asio::use_awaitable_t<Executor> token;
  return asio::async_initiate<decltype(token), void()>(initiate, token, std::move(start));
}

Task<> suspend_here(std::move_only_function<void(Callback resume)> start) {
  const auto initiate = [](auto continuation, auto begin) { begin(std::move(continuation)); };

  asio::use_awaitable_t<Executor> token;
  return asio::async_initiate<decltype(token), void()>(initiate, token, std::move(start));
}

Task<> yield() {
  return suspend([](Callback resume) { resume(); });
}

Task<> until_stopped(std::stop_token stop) {
  std::optional<std::stop_callback<Callback>> on_stop;
  co_await suspend([&](Callback resume) { on_stop.emplace(stop, std::move(resume)); });
}

}  // namespace levee
