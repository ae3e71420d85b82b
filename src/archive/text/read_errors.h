#pragma once

#include <cstdint>
#include <utility>

#include "base/result.h"

// The code of a reader's error says what the import should do:
//
//   kInvalidArgument      The record, or the rest of the file, is bad.
//   kFailedPrecondition   A flag must say what the file doesn't. None of the file is imported.
//   kNotFound             The file is not of the reader's format.
//   kResourceExhausted    The archive expands too far. None of it is imported.
//   kUnavailable          The sink has failed, and the import can't go on.
namespace levee::archive {

template <class... Args>
Failure needs_flag(fmt::format_string<Args...> format, Args&&... args) {
  return fail(Code::kFailedPrecondition, format, std::forward<Args>(args)...);
}

template <class... Args>
Failure unrecognised(fmt::format_string<Args...> format, Args&&... args) {
  return fail(Code::kNotFound, format, std::forward<Args>(args)...);
}

inline Failure at_line(std::uint64_t line, const Error& error) {
  return fail(error.code, "line {}: {}", line, error.message);
}

}  // namespace levee::archive
