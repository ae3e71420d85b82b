#pragma once

#include <functional>
#include <optional>
#include <string>

#include "api/call.h"
#include "api/http/transport.h"

namespace levee::api::http {

// A response of Server-Sent Events. It begins with the first write, so until then the request can
// be refused in the usual way. The connection must be closed after it.
class EventResponse final : public Stream {
 public:
  // How the body is sent: in chunks, until the close for HTTP/1.0, or not at all for HEAD.
  enum class Body { kChunked, kUntilClose, kNone };

  // `begin` is called before the first write. It gives the headers that every response has.
  EventResponse(Transport& transport, Body body, std::function<std::string()> begin)
      : transport_(transport), body_(body), begin_(std::move(begin)) {}

  bool has_begun() const { return has_begun_; }

  Task<bool> write(std::span<const Reply> frames) override;
  void abort() override;

  // Ends the body with a comment that holds `error`, which is JSON on one line.
  Task<> finish(std::string_view error);

 private:
  Task<bool> write_head();
  std::string next_piece(std::span<const Reply>& frames, std::size_t& offset) const;

  Transport& transport_;
  const Body body_;
  const std::function<std::string()> begin_;
  bool has_begun_ = false;
};

}  // namespace levee::api::http
