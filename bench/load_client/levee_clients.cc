// Levee's batches, workers and followers, each over HTTP and over gRPC.

#include <utility>

#include "http_text.h"
#include "protobuf.h"
#include "protocol.h"

namespace levee::bench {
namespace {

using Strings = std::vector<std::string_view>;

struct OverHttp {
  static std::unique_ptr<Protocol> transport() { return http_protocol(); }

  static std::size_t count_accepted(std::string_view reply) {
    return strings_after(reply, R"("id":)").size();
  }

  static Strings leases(std::string_view reply) { return strings_after(reply, R"("lease":)"); }
  static std::string completion(const Strings& leases) { return post_completion(leases); }
  static bool has_failed_report(std::string_view reply) { return reply.contains(R"("error":)"); }
};

// The numbers are those of proto/levee/v1/. Every list here is the first field of its message.
struct OverGrpc {
  static constexpr int kList = 1;
  static constexpr int kAcceptedMessageOrJobId = 1;
  static constexpr int kJobLease = 13;
  static constexpr int kReportLease = 1;
  static constexpr int kReportError = 1;

  static std::unique_ptr<Protocol> transport() { return grpc_protocol(); }

  // A field of each entry that has it.
  static Strings of_entries(std::string_view reply, int number) {
    Strings values;
    for (const std::string_view entry : field_values(take_grpc_message(reply).value(), kList)) {
      const Strings found = field_values(entry, number);
      values.insert(values.end(), found.begin(), found.end());
    }
    return values;
  }

  static std::size_t count_accepted(std::string_view reply) {
    return of_entries(reply, kAcceptedMessageOrJobId).size();
  }

  static Strings leases(std::string_view reply) { return of_entries(reply, kJobLease); }

  static std::string completion(const Strings& leases) {
    std::string message;
    for (const std::string_view lease : leases) {
      message += encode_field(kList, encode_field(kReportLease, lease));
    }
    return "/levee.v1.Jobs/CompleteJobs\n" + with_grpc_prefix(message);
  }

  static bool has_failed_report(std::string_view reply) {
    return !of_entries(reply, kReportError).empty();
  }
};

// Adds a meaning to the requests and replies of another protocol.
class Layered : public Protocol {
 public:
  explicit Layered(std::unique_ptr<Protocol> transport) : transport_(std::move(transport)) {}

  void open(std::string& output) override { transport_->open(output); }

  void begin(std::string_view request, std::string& output) override {
    transport_->begin(request, output);
  }

  ParseResult receive(std::string_view input, std::string& output) final {
    const ParseResult reply = transport_->receive(input, output);
    if (!reply.answer) {
      return reply;
    }

    ParseResult result = on_answer(*reply.answer, output);
    result.used = reply.used;
    return result;
  }

 private:
  virtual ParseResult on_answer(std::string_view answer, std::string& output) = 0;

  const std::unique_ptr<Protocol> transport_;
};

template <typename Api>
class Batch final : public Layered {
 public:
  Batch() : Layered(Api::transport()) {}

 private:
  ParseResult on_answer(std::string_view answer, std::string& /*output*/) override {
    const std::size_t accepted = Api::count_accepted(answer);
    if (accepted == 0) {
      return {.error = answer};
    }
    return {.answer = answer, .items = accepted};
  }
};

template <typename Api>
class Worker final : public Layered {
 public:
  Worker() : Layered(Api::transport()) {}

  bool is_long_poll() const override { return true; }

  // A completion that failed is sent again.
  void begin(std::string_view request, std::string& output) override {
    lease_ = request;
    Layered::begin(completion_.empty() ? lease_ : completion_, output);
  }

 private:
  ParseResult on_answer(std::string_view answer, std::string& output) override {
    if (completion_.empty()) {
      const Strings leases = Api::leases(answer);
      completion_ = leases.empty() ? "" : Api::completion(leases);
      return {.answer = answer, .items = leases.size()};
    }

    completion_.clear();
    if (Api::has_failed_report(answer)) {
      return {.error = answer};
    }
    Layered::begin(lease_, output);
    return {};
  }

  std::string_view lease_;
  std::string completion_;  // Empty while the worker holds no jobs.
};

class HttpFollower final : public Layered {
 public:
  HttpFollower() : Layered(http_protocol()) {}

  bool is_long_poll() const override { return true; }

  void begin(std::string_view path, std::string& output) override {
    output += fmt::format("GET {}{} HTTP/1.1\r\nHost: localhost\r\n\r\n", path, after_);
  }

 private:
  ParseResult on_answer(std::string_view answer, std::string& /*output*/) override {
    after_ = fmt::format("&after={}", between(answer, R"("cursor":")", '"'));
    return {.answer = answer, .items = strings_after(answer, R"("type":)").size()};
  }

  std::string after_;
};

class GrpcFollower final : public Layered {
 public:
  GrpcFollower() : Layered(grpc_stream_protocol()) {}

  bool is_long_poll() const override { return true; }

 private:
  ParseResult on_answer(std::string_view answer, std::string& /*output*/) override {
    std::size_t changes = 0;
    std::string_view rest = answer;
    while (const std::optional<std::string_view> reply = take_grpc_message(rest)) {
      changes += field_values(*reply, OverGrpc::kList).size();
    }
    return {.answer = answer, .items = changes};
  }
};

}  // namespace

std::unique_ptr<Protocol> http_batch_protocol() {
  return std::make_unique<Batch<OverHttp>>();
}

std::unique_ptr<Protocol> grpc_batch_protocol() {
  return std::make_unique<Batch<OverGrpc>>();
}

std::unique_ptr<Protocol> http_worker_protocol() {
  return std::make_unique<Worker<OverHttp>>();
}

std::unique_ptr<Protocol> grpc_worker_protocol() {
  return std::make_unique<Worker<OverGrpc>>();
}

std::unique_ptr<Protocol> http_follower_protocol() {
  return std::make_unique<HttpFollower>();
}

std::unique_ptr<Protocol> grpc_follower_protocol() {
  return std::make_unique<GrpcFollower>();
}

}  // namespace levee::bench
