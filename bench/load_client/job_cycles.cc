// Enqueue, lease and complete as one operation of three requests.

#include <fmt/core.h>

#include "protocol.h"

namespace levee::bench {
namespace {

enum class Step { kEnqueue, kLease, kComplete };

// The text between the first `opening` and the next `closing`.
std::string_view between(std::string_view reply, std::string_view opening, char closing) {
  const std::size_t start = reply.find(opening);
  expect_reply(start != std::string_view::npos, reply);

  const std::string_view rest = reply.substr(start + opening.size());
  return rest.substr(0, rest.find(closing));
}

std::string post(std::string_view path, std::string_view body) {
  return fmt::format("POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{}", path,
                     body.size(), body);
}

class LeveeJob final : public Protocol {
 public:
  ParseResult receive(std::string_view input, std::string& output) override {
    const ParseResult reply = http_->receive(input, output);
    if (!reply.answer) {
      return reply;
    }
    expect_reply(!reply.answer->contains(R"("error":)"), *reply.answer);

    switch (step_) {
      case Step::kEnqueue:
        output += post("/v1/jobs/lease", R"({"functions":["work"]})");
        step_ = Step::kLease;
        return {.used = reply.used};

      case Step::kLease: {
        const std::string_view token = between(*reply.answer, R"("lease":")", '"');
        output += post("/v1/jobs/complete", fmt::format(R"({{"jobs":[{{"lease":"{}"}}]}})", token));
        step_ = Step::kComplete;
        return {.used = reply.used};
      }

      case Step::kComplete:
        step_ = Step::kEnqueue;
        return reply;
    }
  }

 private:
  const std::unique_ptr<Protocol> http_ = http_protocol();
  Step step_ = Step::kEnqueue;
};

// Payloads have no line breaks, so a reserved job is two lines, and any other reply is one.
class BeanstalkdJob final : public Protocol {
 public:
  ParseResult receive(std::string_view input, std::string& output) override {
    const bool lacks_payload =
        input.starts_with("RESERVED") && input.find('\n') == input.size() - 1;
    if (!input.ends_with('\n') || lacks_payload) {
      return {};
    }

    switch (step_) {
      case Step::kEnqueue:
        expect_reply(input.starts_with("INSERTED"), input);
        output += "reserve\r\n";
        step_ = Step::kLease;
        return {.used = input.size()};

      case Step::kLease:
        output += fmt::format("delete {}\r\n", between(input, "RESERVED ", ' '));
        step_ = Step::kComplete;
        return {.used = input.size()};

      case Step::kComplete:
        expect_reply(input.starts_with("DELETED"), input);
        step_ = Step::kEnqueue;
        return {.used = input.size(), .answer = input};
    }
  }

 private:
  Step step_ = Step::kEnqueue;
};

}  // namespace

std::unique_ptr<Protocol> levee_job_protocol() {
  return std::make_unique<LeveeJob>();
}

std::unique_ptr<Protocol> beanstalkd_job_protocol() {
  return std::make_unique<BeanstalkdJob>();
}

}  // namespace levee::bench
