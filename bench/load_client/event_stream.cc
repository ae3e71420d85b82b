#include "event_stream.h"

#include <charconv>
#include <utility>

namespace levee::bench {
namespace {

class EventStream final : public Protocol {
 public:
  explicit EventStream(std::function<void(std::string_view)> on_data)
      : on_data_(std::move(on_data)) {}

  ParseResult receive(std::string_view input, std::string& /*output*/) override {
    std::string_view rest = input;
    std::optional<std::string_view> head;
    if (!has_head_) {
      head = take_head(rest);
      if (!head) {
        return {};
      }
    }

    if (is_chunked_) {
      take_chunks(rest);
    } else {
      add_text(std::exchange(rest, {}));
    }
    return {.used = input.size() - rest.size(), .answer = head};
  }

 private:
  std::optional<std::string_view> take_head(std::string_view& input) {
    constexpr std::string_view kHeadEnd = "\r\n\r\n";

    const std::size_t end = input.find(kHeadEnd);
    if (end == std::string_view::npos) {
      return std::nullopt;
    }

    const std::string_view head = input.substr(0, end);
    expect_reply(head.starts_with("HTTP/1.1 200") && head.contains("text/event-stream"), input);
    has_head_ = true;
    is_chunked_ = head.contains(": chunked");
    input.remove_prefix(end + kHeadEnd.size());
    return head;
  }

  // Leaves a chunk that isn't whole yet.
  void take_chunks(std::string_view& input) {
    constexpr std::string_view kBreak = "\r\n";
    constexpr int kHexadecimal = 16;

    for (std::size_t end = input.find(kBreak); end != std::string_view::npos;
         end = input.find(kBreak)) {
      std::size_t size = 0;
      const auto parsed = std::from_chars(input.begin(), input.end(), size, kHexadecimal);
      expect_reply(parsed.ec == std::errc(), input);
      if (size == 0) {
        throw std::runtime_error("the server ended a stream");
      }

      const std::size_t start = end + kBreak.size();
      if (input.size() < start + size + kBreak.size()) {
        return;
      }
      add_text(input.substr(start, size));
      input.remove_prefix(start + size + kBreak.size());
    }
  }

  // Copies only when an event is split between two pieces of text.
  void add_text(std::string_view text) {
    if (partial_event_.empty()) {
      partial_event_ = text.substr(dispatch_events(text));
    } else {
      partial_event_ += text;
      partial_event_.erase(0, dispatch_events(partial_event_));
    }
  }

  // Returns the length of the whole events, each of which ends with an empty line.
  std::size_t dispatch_events(std::string_view text) const {
    constexpr std::string_view kEventEnd = "\n\n";
    constexpr std::string_view kDataField = "data:";

    const std::size_t last_end = text.rfind(kEventEnd);
    if (last_end == std::string_view::npos) {
      return 0;
    }

    const std::size_t length = last_end + kEventEnd.size();
    for (std::string_view lines = text.substr(0, length); !lines.empty();) {
      const std::string_view line = lines.substr(0, lines.find('\n'));
      if (line.starts_with(kDataField)) {
        on_data_(line.substr(kDataField.size()));
      }
      lines.remove_prefix(line.size() + 1);
    }
    return length;
  }

  const std::function<void(std::string_view)> on_data_;
  bool has_head_ = false;
  bool is_chunked_ = false;
  std::string partial_event_;
};

}  // namespace

std::unique_ptr<Protocol> event_stream_protocol(std::function<void(std::string_view)> on_data) {
  return std::make_unique<EventStream>(std::move(on_data));
}

}  // namespace levee::bench
