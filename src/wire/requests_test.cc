#include "base/testing/support.h"
#include "outbox/jobs.h"
#include "wire/chat_requests.h"
#include "wire/json_reader.h"
#include "wire/message_jobs.h"
#include "wire/message_requests.h"

namespace levee::wire {
namespace {

using ::testing::ElementsAre;

template <class Request>
Request request_from(std::string_view json) {
  Request request;
  must(read_json(json, request));
  return request;
}

v1::SendMessageRequest send_to(const std::string& channel) {
  auto request = request_from<v1::SendMessageRequest>(R"({"author_id": "ann", "content": ""})");
  request.set_channel_id(channel);
  return request;
}

TEST(Requests, AUserWhoIsMentionedTwiceCountsOnce) {
  v1::SendMessageRequest request = send_to("c");
  for (std::size_t index = 0; index < 2 * messages::kMaxMentions; ++index) {
    request.add_mentions(std::to_string(index % messages::kMaxMentions));
  }
  EXPECT_EQ(must(to_send(request)).message.mentions.size(), messages::kMaxMentions);

  request.add_mentions("another");
  EXPECT_THAT(to_send(request), FailsWith(Code::kInvalidArgument, "at most 100 users"));
}

TEST(Requests, AJobIsInTheChannelsAccountUnlessItNamesAnother) {
  v1::SendMessageRequest request = send_to("acme/general");
  EXPECT_EQ(must(to_send(request)).jobs, "");

  request.add_jobs()->set_function("notify");
  *request.add_jobs() = request_from<v1::NewJob>(R"({"function": "index", "account": "default"})");

  const std::vector<queue::NewJob> jobs = outbox::decode_jobs(must(to_send(request)).jobs).value();
  ASSERT_EQ(jobs.size(), 2);
  EXPECT_EQ(jobs[0].path, (queue::FunctionPath{"acme", "default", "notify"}));
  EXPECT_EQ(jobs[1].path, (queue::FunctionPath{"default", "default", "index"}));
}

TEST(Requests, JobsThatTheQueueWouldRefuseFailTheirWrite) {
  v1::SendMessageRequest request = send_to("c");
  request.add_jobs()->set_function("f");
  request.add_jobs();
  EXPECT_THAT(to_send(request), FailsWith(Code::kInvalidArgument, "jobs[1]: function"));
}

TEST(Requests, TheJobsOfAWriteFollowTheirPrerequisites) {
  v1::SendMessageRequest request = send_to("c");
  *request.add_jobs() = request_from<v1::NewJob>(R"({"function": "f", "id": "b", "after": ["a"]})");
  *request.add_jobs() = request_from<v1::NewJob>(R"({"function": "f", "id": "a"})");
  EXPECT_EQ(outbox::decode_jobs(must(to_send(request)).jobs).value().front().id, "a");

  request.mutable_jobs(1)->add_after("b");
  EXPECT_THAT(to_send(request), FailsWith(Code::kInvalidArgument, "cycle"));
}

TEST(Requests, TheJobsOfOneWriteAreBoundedInBytes) {
  v1::NewJob large;
  large.set_function("f");
  large.set_payload_base64(std::string(queue::kMaxPayloadBytes, 'x'));

  v1::SendMessageRequest request = send_to("c");
  for (int count = 0; count < 3; ++count) {
    *request.add_jobs() = large;
  }
  must(to_send(request));

  *request.add_jobs() = large;
  EXPECT_THAT(to_send(request), FailsWith(Code::kInvalidArgument, "bytes together"));
}

TEST(Requests, JobsAreCountedInEveryWriteThatTakesThem) {
  constexpr std::string_view kTwoJobs = R"({"jobs": [{}, {}]})";
  constexpr std::string_view kBatch = R"({"messages": [{}, {"jobs": [{}]}, {"jobs": [{}, {}]}]})";

  EXPECT_EQ(count_attached_jobs(request_from<v1::SendMessageRequest>(kTwoJobs)), 2);
  EXPECT_EQ(count_attached_jobs(request_from<v1::EditMessageRequest>(kTwoJobs)), 2);
  EXPECT_EQ(count_attached_jobs(request_from<v1::BulkDeleteMessagesRequest>(kTwoJobs)), 2);
  EXPECT_EQ(count_attached_jobs(request_from<v1::SendMessagesRequest>(kBatch)), 3);
  EXPECT_EQ(count_attached_jobs(request_from<v1::EnqueueJobsRequest>(kTwoJobs)), 0);

  constexpr std::string_view kCompletions = R"({"jobs": [{}, {"enqueue": [{}, {}, {}]}]})";
  EXPECT_EQ(count_attached_jobs(request_from<v1::CompleteJobsRequest>(kCompletions)), 3);
}

TEST(Requests, EachWriteOfAChatImportKnowsItsRecord) {
  const auto request = request_from<v1::ImportChatRequest>(R"({"channel_id": "c", "records": [
      {"reaction": {"id": "1", "emoji": "wave", "users": ["ann", "bob"], "unnamed": 3}},
      {"channel": {}},
      {"member": {"id": "ann"}},
      {"member": {"id": "bob", "has_read_all": true}, "channel_id": "c"}]})");

  const ChatImport batch = must(to_chat_import(request));
  ASSERT_THAT(batch.record_indexes, ElementsAre(0, 0, 0, 2, 3));
  EXPECT_TRUE(std::get<messages::React>(batch.writes[1]).is_import);
  EXPECT_EQ(std::get<messages::AddUnnamedReactions>(batch.writes[2]).count, 3);
  EXPECT_EQ(std::get<messages::SetMember>(batch.writes[3]).read_id, messages::kBeforeAll);
  EXPECT_FALSE(std::get<messages::SetMember>(batch.writes[4]).read_id.has_value());
}

}  // namespace
}  // namespace levee::wire
