#include "targets.h"

#include <array>
#include <deque>

#include <absl/strings/str_split.h>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>

#include "base/clock.h"
#include "base/completion.h"
#include "base/text.h"
#include "engines/cql/messages/row_format.h"
#include "engines/cql/schema/buckets.h"
#include "engines/cql/session.h"

namespace levee::bench {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

constexpr std::size_t kPageRows = 50;
constexpr std::string_view kContent = "has anyone tried this with the newer kernel? it hangs here";

// What an application would do with no service in between, at its cheapest: one query to the
// current bucket, with no look at a purge watermark, and no JSON to write.
class CqlTarget final : public Target {
 public:
  CqlTarget(std::string_view url, Loop& loop)
      : session_(cql::Session::create(cql::parse_url(url).value(), {}, metrics_).value()) {
    LEVEE_CHECK(block_on(loop, session_->connect()).has_value());
  }

  Task<bool> read_page(std::string channel) override {
    const Result<cql::Rows> rows = co_await session_->read(
        "SELECT message_id, body, deletion FROM $keyspace.messages "
        "WHERE channel_id = ? AND bucket = ? LIMIT ?",
        cql::Cells().text(channel).integer(bucket_).limit(kPageRows));
    co_return rows && rows->cells.size() > kPageRows * sizeof(messages::MessageId);
  }

  Task<bool> send(std::string channel) override {
    const messages::MessageId id = messages::first_id_at(SystemClock().now());

    cql::Cells values;
    values.text(channel).integer(bucket_);
    cql::write_row(values, {.message = {id, id, "writer", std::string(kContent)}});

    const Result<> written = co_await session_->write(
        "INSERT INTO $keyspace.messages (channel_id, bucket, message_id, body, deletion) "
        "VALUES (?, ?, ?, ?, ?)",
        std::move(values));
    co_return written.has_value();
  }

 private:
  const cql::Bucket bucket_ =
      cql::Buckets(std::chrono::days(10)).of(messages::first_id_at(SystemClock().now()));
  Metrics metrics_;
  std::unique_ptr<cql::Session> session_;
};

// Each request takes an idle keep-alive connection, or opens one to the next node in turn.
class HttpTarget final : public Target {
 public:
  explicit HttpTarget(std::string_view addresses) {
    for (const auto address : absl::StrSplit(std::string(addresses), ',')) {
      const std::vector<std::string> parts = absl::StrSplit(address, ':');
      nodes_.emplace_back(asio::ip::make_address(parts.at(0)), std::stoi(parts.at(1)));
    }
  }

  Task<bool> read_page(std::string channel) override {
    return exchange(
        fmt::format("GET /v1/channels/{}/messages HTTP/1.1\r\nHost: localhost\r\n\r\n", channel));
  }

  Task<bool> send(std::string channel) override {
    const std::string body = fmt::format(R"({{"author_id": "writer", "content": "{}"}})", kContent);
    return exchange(fmt::format(
        "POST /v1/channels/{}/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{}",
        channel, body.size(), body));
  }

 private:
  using Socket = tcp::socket::rebind_executor<Executor>::other;

  struct Connection {
    Socket socket;
    std::array<char, 32 << 10> reply;
  };

  // The length of the whole reply, once `start` holds its header. The clients share two cores with
  // what they measure, so they parse no more than this.
  static std::optional<std::size_t> reply_length(std::string_view start) {
    constexpr std::string_view kField = "Content-Length: ";
    constexpr std::string_view kHeaderEnd = "\r\n\r\n";

    const std::size_t header_end = start.find(kHeaderEnd);
    if (header_end == std::string_view::npos) {
      return std::nullopt;
    }
    const std::string_view value = start.substr(start.find(kField) + kField.size());
    const auto body_length = parse_number<std::size_t>(value.substr(0, value.find('\r')));
    return header_end + kHeaderEnd.size() + body_length.value();
  }

  Task<bool> exchange(std::string request) {
    std::unique_ptr<Connection> connection;
    if (idle_.empty()) {
      connection = std::make_unique<Connection>(Connection{Socket(Loop::current().executor())});
      const auto [error] = co_await completion_of([&](auto handler) {
        connection->socket.async_connect(nodes_[opened_++ % nodes_.size()], std::move(handler));
      });
      LEVEE_CHECK(!error);
    } else {
      connection = std::move(idle_.front());
      idle_.pop_front();
    }

    // A request always fits the socket's buffer, so this doesn't block.
    asio::write(connection->socket, asio::buffer(request));

    std::string_view reply;
    while (reply.size() != reply_length(reply)) {
      const asio::mutable_buffer buffer = asio::buffer(connection->reply) + reply.size();
      LEVEE_CHECK(buffer.size() > 0);
      const auto [error, received] = co_await completion_of<std::size_t>(
          [&](auto handler) { connection->socket.async_read_some(buffer, std::move(handler)); });
      LEVEE_CHECK(!error);
      reply = {connection->reply.data(), reply.size() + received};
    }

    idle_.push_back(std::move(connection));
    co_return reply.starts_with("HTTP/1.1 200");
  }

  std::vector<tcp::endpoint> nodes_;
  std::size_t opened_ = 0;
  std::deque<std::unique_ptr<Connection>> idle_;
};

}  // namespace

Targets make_targets(std::string_view where, Loop& herd_loop) {
  if (!where.starts_with(cql::kUrlScheme)) {
    return {std::make_shared<HttpTarget>(where), std::make_shared<HttpTarget>(where)};
  }

  // As in an application, all requests share the driver's connections.
  const auto database = std::make_shared<CqlTarget>(where, herd_loop);
  return {database, database};
}

}  // namespace levee::bench
