// Enqueue, lease and complete as one operation of three requests.

#include <vector>

#include <fmt/format.h>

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

// Enqueues a batch, and then leases and completes as many jobs, in as many leases as that takes.
class LeveeBatch final : public Protocol {
 public:
  ParseResult receive(std::string_view input, std::string& output) override {
    const ParseResult reply = http_->receive(input, output);
    if (!reply.answer) {
      return reply;
    }
    expect_reply(!reply.answer->contains(R"("error":)"), *reply.answer);

    if (step_ == Step::kLease) {
      output += completion_of(*reply.answer);
      step_ = Step::kComplete;
      return {.used = reply.used};
    }

    if (step_ == Step::kEnqueue) {
      left_ = strings_after(*reply.answer, R"("id":)").size();
    }
    if (left_ == 0) {
      step_ = Step::kEnqueue;
      return reply;
    }

    output += post("/v1/jobs/lease",
                   fmt::format(R"({{"functions":["work"],"max_jobs":{},"wait_ms":10000}})", left_));
    step_ = Step::kLease;
    return {.used = reply.used};
  }

 private:
  // The JSON string that follows each `name`, without its quotes.
  static std::vector<std::string_view> strings_after(std::string_view reply,
                                                     std::string_view name) {
    std::vector<std::string_view> strings;
    for (std::size_t at = reply.find(name); at != std::string_view::npos; at = reply.find(name)) {
      reply.remove_prefix(at + name.size());
      strings.push_back(between(reply, "\"", '"'));
    }
    return strings;
  }

  std::string completion_of(std::string_view leased) {
    const std::vector<std::string_view> tokens = strings_after(leased, R"("lease":)");
    expect_reply(!tokens.empty() && tokens.size() <= left_, leased);
    left_ -= tokens.size();

    return post("/v1/jobs/complete", fmt::format(R"({{"jobs":[{{"lease":"{}"}}]}})",
                                                 fmt::join(tokens, R"("},{"lease":")")));
  }

  const std::unique_ptr<Protocol> http_ = http_protocol();
  Step step_ = Step::kEnqueue;
  std::size_t left_ = 0;  // The jobs that it has yet to lease.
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

std::unique_ptr<Protocol> levee_batch_protocol() {
  return std::make_unique<LeveeBatch>();
}

std::unique_ptr<Protocol> beanstalkd_job_protocol() {
  return std::make_unique<BeanstalkdJob>();
}

}  // namespace levee::bench
