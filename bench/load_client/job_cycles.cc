// Enqueue, lease and complete as one operation of three requests.

#include <vector>

#include <fmt/format.h>

#include "http_text.h"
#include "protocol.h"

namespace levee::bench {
namespace {

enum class Step { kEnqueue, kLease, kComplete };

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
  std::string completion_of(std::string_view leased) {
    const std::vector<std::string_view> tokens = strings_after(leased, R"("lease":)");
    expect_reply(!tokens.empty() && tokens.size() <= left_, leased);
    left_ -= tokens.size();

    return post_completion(tokens);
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
