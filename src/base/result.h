#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

namespace levee {

// What a caller can do about a failure. Only after kUnknown may something have been written.
enum class Code {
  kInvalidArgument,
  kUnauthenticated,
  kPermissionDenied,
  kNotFound,
  kFailedPrecondition,
  kResourceExhausted,
  kUnavailable,
  kUnknown,
};

// The code as clients see it, such as "not_found".
std::string_view code_name(Code code);

struct Error {
  Code code = Code::kUnknown;
  std::string message;

  bool operator==(const Error&) const = default;
};

// A value, or why there is none. The compiler refuses to let one be ignored.
template <class T = void>
class [[nodiscard]] Result : public std::expected<T, Error> {
 public:
  using std::expected<T, Error>::expected;
};

// Converts to any Result.
using Failure = std::unexpected<Error>;

template <class... Args>
Failure fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{code, fmt::format(format, std::forward<Args>(args)...)});
}

template <class... Args>
Failure invalid(fmt::format_string<Args...> format, Args&&... args) {
  return fail(Code::kInvalidArgument, format, std::forward<Args>(args)...);
}

[[noreturn]] void invariant_broken(const char* condition, const char* file, int line);

}  // namespace levee

// Gives the value of a Result, or leaves the function with its error:
//
//   const Time time = LEVEE_TRY(parse_time(text));
//   LEVEE_CO_TRY(co_await store.apply(writes));
#define LEVEE_TRY(...) LEVEE_TRY_WITH(return, LEVEE_UNIQUE_NAME(__COUNTER__), __VA_ARGS__)
#define LEVEE_CO_TRY(...) LEVEE_TRY_WITH(co_return, LEVEE_UNIQUE_NAME(__COUNTER__), __VA_ARGS__)

#define LEVEE_UNIQUE_NAME(number) LEVEE_JOIN_NAME(number)
#define LEVEE_JOIN_NAME(number) tried_##number

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a keyword and a name.
#define LEVEE_TRY_WITH(leave, result, ...)               \
  ({                                                     \
    auto result = (__VA_ARGS__);                         \
    if (!result.has_value()) {                           \
      leave ::levee::Failure(std::move(result).error()); \
    }                                                    \
    std::move(result).value();                           \
  })
// NOLINTEND(bugprone-macro-parentheses)

// Ends the process if an invariant is broken, in every build. Never for bad input.
#define LEVEE_CHECK(condition) \
  ((condition) ? void() : ::levee::invariant_broken(#condition, __FILE__, __LINE__))
