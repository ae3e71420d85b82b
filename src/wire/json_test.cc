#include <random>

#include <boost/json/parse.hpp>

#include "base/testing/support.h"
#include "levee/v1/chat.pb.h"
#include "wire/job_replies.h"
#include "wire/json_reader.h"
#include "wire/json_syntax.h"
#include "wire/json_writer.h"
#include "wire/message_replies.h"

namespace levee::wire {
namespace {

using messages::Snowflake;

std::string awkward_text(std::mt19937_64& random) {
  const std::array<std::string, 9> pieces = {"a", "\"", "\\", "\n", {'\0'}, "\x1f", "é", "🌊", "/"};

  std::string text;
  for (std::size_t length = random() % 20 == 0 ? 5000 : random() % 40; length > 0; --length) {
    text += pieces.at(random() % pieces.size());
  }
  return text;
}

messages::Page awkward_page(std::mt19937_64& random) {
  const auto any_id = [&] { return Snowflake{static_cast<std::int64_t>(random())}; };
  const auto maybe_id = [&] { return random() % 2 == 0 ? std::optional(any_id()) : std::nullopt; };

  messages::Page page{.older = maybe_id(), .newer = maybe_id()};
  page.messages.resize(random() % 4);
  for (messages::Message& message : page.messages) {
    message.id = any_id();
    message.version = maybe_id().value_or(message.id);
    message.author_id = awkward_text(random);
    message.content = awkward_text(random);
    message.reply_to = maybe_id();
    if (random() % 2 == 0) {
      message.edited_at = time_of(any_id());
      message.metadata = R"({"n": 18446744073709551617, "list": [{}, "]"]})";
    }

    for (std::size_t count = random() % 3; count > 0; --count) {
      message.mentions.push_back(awkward_text(random));
      message.summary.reactions.push_back({awkward_text(random), number(any_id())});
    }
    message.summary.reply_count = static_cast<std::int64_t>(random() % 3);
    message.summary.last_reply_id = maybe_id();
    message.summary.is_pinned = random() % 2 == 0;
  }
  return page;
}

TEST(Json, ThePageEncoderTheWriterAndTheReaderAgree) {
  std::mt19937_64 random(3);

  for (int round = 0; round < 500; ++round) {
    const messages::Page page = awkward_page(random);
    const std::string json = page_as_json("\"chännel\"", page);
    const std::string protobuf = page_as_protobuf("\"chännel\"", page);

    v1::ListMessagesResponse read;
    must(read_json(json, read));
    ASSERT_EQ(read.SerializeAsString(), protobuf);
    ASSERT_EQ(to_json(read), json);
  }
}

queue::Job awkward_leased_job(std::mt19937_64& random) {
  const auto any_time = [&] { return Time(Duration(random() >> 12)); };
  const auto maybe_text = [&] { return random() % 2 == 0 ? awkward_text(random) : ""; };
  const std::array<queue::Payload, 3> payloads = {
      {{}, {R"({"n": 18446744073709551617})"}, {maybe_text(), true}}};

  return {
      .id = awkward_text(random),
      .path = {awkward_text(random), awkward_text(random), awkward_text(random)},
      .key = maybe_text(),
      .payload = payloads.at(random() % payloads.size()),
      .state = queue::JobState::kLeased,
      .priority = static_cast<std::int64_t>(random() % 10),
      .attempt = static_cast<std::int64_t>(random() % 1000),
      .max_attempts = static_cast<std::int64_t>(random() % 1000),
      .enqueued_at = any_time(),
      .run_at = any_time(),
      .last_error = maybe_text(),
      .lease = "token" + awkward_text(random),
      .lease_expires_at = any_time(),
  };
}

TEST(Json, TheLeaseEncoderAndTheWriterAgree) {
  std::mt19937_64 random(5);

  for (int round = 0; round < 300; ++round) {
    std::vector<queue::Job> jobs(random() % 4);
    std::ranges::generate(jobs, [&] { return awkward_leased_job(random); });

    v1::LeaseJobsResponse response;
    ASSERT_TRUE(response.ParseFromString(leases_as_protobuf(jobs)));
    ASSERT_EQ(leases_as_json(jobs), to_json(response));
  }
}

TEST(Json, ListsInsideAListShareOneLimit) {
  const auto batch_with = [](int jobs_in_each) {
    const std::vector<std::string_view> jobs(jobs_in_each, "{}");
    return fmt::format(R"({{"messages": [{{"jobs": [{0}]}}, {{"jobs": [{0}]}}]}})",
                       fmt::to_string(fmt::join(jobs, ",")));
  };

  v1::SendMessagesRequest at_limit;
  must(read_json(batch_with(kMaxListItems / 2), at_limit));

  v1::SendMessagesRequest over_limit;
  EXPECT_THAT(read_json(batch_with(kMaxListItems / 2 + 1), over_limit),
              FailsWith(Code::kInvalidArgument, "messages[1]: jobs has more than 100000 items"));
}

TEST(Json, OnlyOneMemberOfAOneofMayBeGiven) {
  v1::ChatRecord one;
  must(read_json(R"({"pin": {"id": "1"}, "member": null})", one));
  EXPECT_EQ(one.pin().id(), 1);

  v1::ChatRecord both;
  EXPECT_THAT(read_json(R"({"pin": {"id": "1"}, "member": {"id": "ann"}})", both),
              FailsWith(Code::kInvalidArgument, "give pin or member, not both"));
}

// Accepted text is later sent unparsed inside other clients' pages, so it must be valid JSON.
TEST(Json, RawTextIsAcceptedExactlyWhenAnotherParserAcceptsIt) {
  const std::string valid = R"({"a": [1, -2.5, true, false, null], "b\n": {"c": "d\"", "": []}})";
  constexpr std::string_view kBytes = "{}[],:\" \n\\0-.tn";
  std::mt19937_64 random(4);

  for (int round = 0; round < 30'000; ++round) {
    std::string text = valid;
    for (std::size_t edits = 1 + random() % 3; edits > 0; --edits) {
      text.replace(random() % text.size(), random() % 3, random() % 2,
                   kBytes[random() % kBytes.size()]);
    }

    boost::json::error_code error;
    boost::json::parse(text, error);
    ASSERT_EQ(checked_json("metadata", text).has_value(), !error) << text;
    ASSERT_EQ(find_syntax_error(text).has_value(), error.failed()) << text;

    v1::Message message;
    if (read_json(R"({"metadata":)" + text + "}", message)) {
      boost::json::parse(message.metadata(), error);
      ASSERT_FALSE(error) << text;
    }
  }
}

}  // namespace
}  // namespace levee::wire
