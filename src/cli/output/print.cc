#include "cli/output/print.h"

#include "base/text.h"
#include "stores/url.h"
#include "wire/json_writer.h"

namespace levee::cli {

void print_json(const wire::Proto& message) {
  fmt::print("{}\n", wire::to_json(message));
}

void print_messages_done(std::string_view verb, std::uint64_t count, bool as_json) {
  if (as_json) {
    fmt::print("{{\"{}\":{}}}\n", verb, count);
  } else {
    fmt::print("{} {} {}\n", verb, count, count == 1 ? "message" : "messages");
  }
}

void warn_of_left_out(std::string_view lead,
                      const google::protobuf::RepeatedPtrField<std::string>& urls) {
  for (const std::string& url : urls) {
    fmt::print(stderr, "levee: {} {}, which {}\n", lead, printable(url),
               stores::folder_of(url) ? "no longer exists" : "has its own tools");
  }
}

}  // namespace levee::cli
