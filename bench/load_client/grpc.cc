// gRPC calls on nghttp2. gRPC's own client costs about as much as its server, so it would be
// what is measured.

#include <array>
#include <utility>

#include <nghttp2/nghttp2.h>

#include "protobuf.h"
#include "protocol.h"

namespace levee::bench {
namespace {

constexpr int kWindowBytes = 4 << 20;

std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

nghttp2_nv header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

ssize_t checked(ssize_t result) {
  if (result < 0) {
    throw std::runtime_error(nghttp2_strerror(static_cast<int>(result)));
  }
  return result;
}

enum class Replies { kOne, kStream };

class Grpc final : public Protocol {
 public:
  explicit Grpc(Replies replies) : replies_(replies) {
    nghttp2_session_callbacks* callbacks = nullptr;
    checked(nghttp2_session_callbacks_new(&callbacks));
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    checked(nghttp2_session_client_new(&session_, callbacks, this));
    nghttp2_session_callbacks_del(callbacks);

    const nghttp2_settings_entry window = {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kWindowBytes};
    checked(nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, &window, 1));
    checked(nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kWindowBytes));
  }

  Grpc(const Grpc&) = delete;
  ~Grpc() override { nghttp2_session_del(session_); }

  void open(std::string& output) override { collect(output); }

  void begin(std::string_view request, std::string& output) override {
    if (std::exchange(is_in_call_, true)) {
      return;
    }

    const std::string_view path = request.substr(0, request.find('\n'));
    unsent_ = request.substr(path.size() + 1);
    status_.clear();
    status_message_.clear();
    reply_.clear();

    const std::array headers = {
        header(":method", "POST"),
        header(":scheme", "http"),
        header(":authority", "localhost"),
        header(":path", path),
        header("content-type", "application/grpc"),
        header("te", "trailers"),
    };
    const nghttp2_data_provider body = {.read_callback = read_body};
    checked(
        nghttp2_submit_request(session_, nullptr, headers.data(), headers.size(), &body, nullptr));
    collect(output);
  }

  ParseResult receive(std::string_view input, std::string& output) override {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(input.data());
    checked(nghttp2_session_mem_recv(session_, bytes, input.size()));
    collect(output);

    if (!std::exchange(has_ended_, false)) {
      return {.used = input.size(), .answer = take_streamed_replies()};
    }

    is_in_call_ = false;
    if (status_ != "0") {
      reply_.clear();
      answer_ = "gRPC status '" + status_ + "': " + status_message_;
      return {.used = input.size(), .error = answer_};
    }
    return {.used = input.size(), .answer = reply_};
  }

 private:
  std::optional<std::string_view> take_streamed_replies() {
    std::string_view rest = reply_;
    while (replies_ == Replies::kStream && take_grpc_message(rest)) {
    }
    if (rest.size() == reply_.size()) {
      return std::nullopt;
    }

    answer_.assign(reply_, 0, reply_.size() - rest.size());
    reply_.erase(0, answer_.size());
    return answer_;
  }

  void collect(std::string& output) {
    const std::uint8_t* bytes = nullptr;
    while (const ssize_t size = checked(nghttp2_session_mem_send(session_, &bytes))) {
      output += as_text(bytes, size);
    }
  }

  static ssize_t read_body(nghttp2_session*, std::int32_t, std::uint8_t* buffer, std::size_t size,
                           std::uint32_t* flags, nghttp2_data_source*, void* self) {
    std::string_view& unsent = static_cast<Grpc*>(self)->unsent_;
    const std::size_t copied = unsent.copy(reinterpret_cast<char*>(buffer), size);
    unsent.remove_prefix(copied);

    if (unsent.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
    }
    return static_cast<ssize_t>(copied);
  }

  static int on_header(nghttp2_session*, const nghttp2_frame*, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                       std::uint8_t, void* self) {
    if (as_text(name, name_size) == "grpc-status") {
      static_cast<Grpc*>(self)->status_ = as_text(value, value_size);
    } else if (as_text(name, name_size) == "grpc-message") {
      static_cast<Grpc*>(self)->status_message_ = as_text(value, value_size);
    }
    return 0;
  }

  static int on_data(nghttp2_session*, std::uint8_t, std::int32_t, const std::uint8_t* bytes,
                     std::size_t size, void* self) {
    static_cast<Grpc*>(self)->reply_ += as_text(bytes, size);
    return 0;
  }

  static int on_close(nghttp2_session*, std::int32_t, std::uint32_t, void* self) {
    static_cast<Grpc*>(self)->has_ended_ = true;
    return 0;
  }

  const Replies replies_;
  nghttp2_session* session_ = nullptr;
  std::string_view unsent_;
  std::string status_;
  std::string status_message_;
  std::string reply_;
  std::string answer_;
  bool is_in_call_ = false;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<Protocol> grpc_protocol() {
  return std::make_unique<Grpc>(Replies::kOne);
}

std::unique_ptr<Protocol> grpc_stream_protocol() {
  return std::make_unique<Grpc>(Replies::kStream);
}

}  // namespace levee::bench
