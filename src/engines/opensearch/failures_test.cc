// The engine with wrong options, and with a server that misbehaves.

#include <future>
#include <thread>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include "base/testing/support.h"
#include "base/text.h"
#include "engines/opensearch/endpoint.h"
#include "engines/opensearch/opensearch_index.h"

namespace levee::opensearch {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using ::testing::HasSubstr;
using ::testing::Not;

// A port on loopback, where the test itself answers. It refuses connections until `listen`.
class OpenSearchFailures : public ::testing::Test {
 protected:
  OpenSearchFailures() {
    acceptor_.open(tcp::v4());
    acceptor_.bind({asio::ip::address_v4::loopback(), 0});
    origin_ = fmt::format("127.0.0.1:{}", acceptor_.local_endpoint().port());
    index_ = must(make_index({.url = fmt::format("http://ann:se%40cret@{}", origin_),
                              .shutdown = shutdown_.get_token()}));
  }

  void listen() { acceptor_.listen(); }

  // Applies a document and a checkpoint, in the background.
  std::future<Result<>> start_apply() {
    return std::async(std::launch::async, [this] {
      const std::vector<search::ChannelUpdate> updates{
          {.channel = "a/c", .added = {{.terms = "x"}}, .checkpoint = "at"}};
      return block_on(loops_.at(0), index_->apply(search::IndexId{1}, updates));
    });
  }

  // Takes the next request, on the one connection that there should be.
  std::string receive() {
    if (!socket_.is_open()) {
      acceptor_.accept(socket_);
    }

    std::string request;
    const std::size_t head = asio::read_until(socket_, asio::dynamic_buffer(request), "\r\n\r\n");
    constexpr std::string_view kLength = "Content-Length: ";
    const std::size_t body = std::stoul(request.substr(request.find(kLength) + kLength.size()));
    asio::read(socket_, asio::dynamic_buffer(request),
               asio::transfer_exactly(head + body - request.size()));
    return request;
  }

  void answer(int status, std::string_view body) {
    const std::string reply =
        fmt::format("HTTP/1.1 {} -\r\nLocation: http://{}/moved\r\nContent-Length: {}\r\n\r\n{}",
                    status, origin_, body.size(), body);
    asio::write(socket_, asio::buffer(reply));
  }

  asio::io_context context_;
  tcp::acceptor acceptor_{context_};
  tcp::socket socket_{context_};
  std::string origin_;
  std::stop_source shutdown_;
  Loops loops_{1};
  std::unique_ptr<search::Index> index_;
};

TEST_F(OpenSearchFailures, NamesAServerThatIsDownButNotItsPassword) {
  const Result<> applied = start_apply().get();
  ASSERT_THAT(applied, FailsWith(Code::kUnavailable, "OpenSearch at http://" + origin_ + ": "));
  EXPECT_THAT(applied.error().message, HasSubstr("connect"));
  EXPECT_THAT(applied.error().message, Not(HasSubstr("cret")));
}

TEST_F(OpenSearchFailures, SendsNoCheckpointAfterAnythingButSuccess) {
  struct Case {
    int status;
    std::string body;
    std::string cause;
  };
  const std::vector<Case> cases{
      {200, R"({"errors": true, "items": [{"index": {"error": {"type": "t", "reason": "full"}}}]})",
       "t: full"},
      {429, R"({"error": {"root_cause": [{"type": "t", "reason": "a\u001b"}]}})",
       printable("t: a\x1b")},
      {200, R"({"errors": false, "_shards": {"failed": 1}})", "1 of the index's shards failed"},
      {200, R"({"errors": false, "timed_out": true})", "timed out"},
      {200, "[]", "isn't one that OpenSearch 2 gives"},
      {200, "<html>", "<html>"},
      {401, "Unauthorized", "password"},
      {307, "", "HTTP status 307"},
  };

  listen();
  for (const auto& [status, body, cause] : cases) {
    std::future<Result<>> applied = start_apply();
    const std::string request = receive();
    answer(status, body);

    EXPECT_THAT(applied.get(), FailsWith(Code::kUnavailable, cause));
    EXPECT_THAT(request, HasSubstr("Authorization: Basic YW5uOnNlQGNyZXQ=\r\n"));
    EXPECT_THAT(request, Not(HasSubstr("checkpoint")));
  }
}

TEST_F(OpenSearchFailures, AShutdownEndsAStalledRequest) {
  listen();
  std::future<Result<>> applied = start_apply();
  receive();

  shutdown_.request_stop();
  EXPECT_THAT(applied.get(), FailsWith(Code::kUnavailable, "stopped"));
}

TEST(OpenSearchLocation, HasDefaultsAndRefusesWhatCouldNameAnotherIndex) {
  EXPECT_EQ(must(parse_location("http://host:9200/")).index, "levee");
  EXPECT_EQ(must(parse_location("https://ann:secret@[::1]/chat_2")).origin, "https://[::1]");
  EXPECT_EQ(must(parse_location("https://ann:secret@[::1]/chat_2")).index, "chat_2");

  for (const std::string_view url :
       {"", "host:9200", "file:///secret", "http://", "http://host:99999", "http://host?secret",
        "http://host#secret", "http://ann:1/secret@host", "http://host/*", "http://host/a,b",
        "http://host/_all", "http://host/a/b", "http://host/..", "http://host/Chat"}) {
    const Result<Location> location = parse_location(url);
    ASSERT_THAT(location, FailsWith(Code::kInvalidArgument, "URL of OpenSearch must be")) << url;
    EXPECT_THAT(location.error().message, Not(HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace levee::opensearch
