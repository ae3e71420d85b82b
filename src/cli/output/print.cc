#include "cli/output/print.h"

#include "base/text.h"
#include "stores/url.h"
#include "wire/json_writer.h"

namespace levee::cli {

void print_json(const wire::Proto& message) {
  fmt::print("{}\n", wire::to_json(message));
}

void warn_of_left_out(std::string_view lead,
                      const google::protobuf::RepeatedPtrField<std::string>& urls) {
  for (const std::string& url : urls) {
    fmt::print(stderr, "levee: {} {}, which {}\n", lead, printable(url),
               stores::folder_of(url) ? "no longer exists" : "has its own tools");
  }
}

}  // namespace levee::cli
