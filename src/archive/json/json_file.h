#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace levee::archive {

struct JsonItem {
  std::uint64_t line = 0;
  std::uint64_t number = 0;  // From 1 in a list, and 0 in JSON Lines.
  std::string_view json;     // Not yet checked.
};

// Visits each line of JSON Lines that isn't blank, or each item of one JSON list, until a visit
// fails. "-" is standard input. `encoding` is as decode() takes it.
//
// A file on disk is read twice, so that nothing is visited if it has another encoding, or is a list
// that is cut short.
Result<> read_json_items(const std::string& path, const std::string& encoding,
                         const std::function<Result<>(const JsonItem& item)>& visit);

}  // namespace levee::archive
