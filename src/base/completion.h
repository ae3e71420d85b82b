#pragma once

#include <optional>
#include <tuple>
#include <utility>

#include <boost/system/error_code.hpp>

#include "base/task.h"

namespace levee {

// Awaits an Asio operation, which `start` begins with the completion handler that it is given.
// `Values` are what that handler gets after the error code.
template <class... Values, class Start>
Task<std::tuple<boost::system::error_code, Values...>> completion_of(Start start) {
  std::optional<std::tuple<boost::system::error_code, Values...>> outcome;
  co_await Suspension([&](Continuation continuation) {
    start([&outcome, continuation = std::move(continuation)](boost::system::error_code error,
                                                             Values... values) mutable {
      outcome.emplace(error, std::move(values)...);
      continuation();
    });
  });
  co_return std::move(*outcome);
}

}  // namespace levee
