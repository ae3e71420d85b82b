#include "wire/text_buffer.h"

#include "wire/json_writer.h"

namespace levee::wire {

void append_json_string(TextBuffer& out, std::string_view text) {
  if (needs_json_escapes(text)) {
    std::string escaped;
    append_json_string(escaped, text);
    out.append(escaped);
    return;
  }

  char* const quoted = out.extend(text.size() + 2);
  quoted[0] = '"';
  *std::ranges::copy(text, quoted + 1).out = '"';
}

void append_json_time(TextBuffer& out, Time time) {
  thread_local std::string text;
  text.clear();
  append_json_time(text, time);
  out.append(text);
}

}  // namespace levee::wire
