#include <map>
#include <set>

#include "base/testing/support.h"
#include "wire/chat_replies.h"
#include "wire/job_replies.h"
#include "wire/json_reader.h"
#include "wire/json_writer.h"
#include "wire/message_replies.h"
#include "wire/message_requests.h"
#include "wire/search_types.h"

namespace levee::wire {
namespace {

using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

constexpr Time kSampleTime = std::chrono::sys_days(std::chrono::year(2024) / 3 / 1);

// Give a new field a value here that isn't its default.
messages::Message message_with_every_field() {
  return {
      .id = messages::first_id_at(kSampleTime),
      .version = messages::first_id_at(kSampleTime + std::chrono::seconds(1)),
      .author_id = "ann",
      .content = "say \"hi\"",
      .metadata = R"({"n": 1})",
      .reply_to = messages::MessageId{-7},
      .edited_at = kSampleTime + std::chrono::seconds(1),
      .mentions = {"bob", "c\"d"},
      .summary = {.reply_count = 2,
                  .last_reply_id = messages::MessageId{9},
                  .reactions = {{"wave", 3}, {"🌊", 1}},
                  .is_pinned = true},
  };
}

// The same for a job. It takes two jobs, because a payload is either JSON or binary, and a job's
// message has either one ID or a list.
std::vector<queue::Job> jobs_with_every_field() {
  const queue::Job with_json{
      .id = "j1",
      .path = {"acme", "staging", "resize"},
      .key = "k",
      .payload = {"[1, 2]"},
      .state = queue::JobState::kLeased,
      .priority = 9,
      .attempt = 2,
      .max_attempts = 5,
      .enqueued_at = kSampleTime,
      .run_at = kSampleTime + std::chrono::seconds(1),
      .last_error = "timed out",
      .lease = "token",
      .lease_expires_at = kSampleTime + std::chrono::seconds(2),
      .message = queue::JobMessage{.channel = "general", .ids = {7}},
      .timeout = std::chrono::seconds(3),
      .expires_at = kSampleTime + std::chrono::seconds(4),
      .after = {"j0", "j\"0"},
      .blocked_by = 1,
      .progress = R"({"step": 2})",
      .result = "null",
      .schedule = queue::JobSchedule{"digest", kSampleTime},
      .debounced_into = "j2",
      .debounce_key = "doc",
  };

  queue::Job with_bytes = with_json;
  with_bytes.payload = {"\xff\xfe", /*is_binary=*/true};
  with_bytes.message = queue::JobMessage{.channel = "general", .ids = {7, -8}, .is_deletion = true};
  return {with_json, with_bytes};
}

void note_fields(const Proto& message, std::map<std::string, bool>& is_set) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const google::protobuf::Reflection& reflection = *message.GetReflection();

  for (int position = 0; position < type.field_count(); ++position) {
    const Field& field = *type.field(position);
    const int count = field.is_repeated() ? reflection.FieldSize(message, &field)
                                          : static_cast<int>(reflection.HasField(message, &field));
    is_set[field.full_name()] |= count > 0;

    if (field.message_type() != nullptr && !is_timestamp(field)) {
      for (int index = 0; index < count; ++index) {
        note_fields(field.is_repeated() ? reflection.GetRepeatedMessage(message, &field, index)
                                        : reflection.GetMessage(message, &field),
                    is_set);
      }
    }
  }
}

// The fields of the reply's type, and of the types within it, that are set nowhere in the reply.
std::set<std::string> fields_never_set(const Proto& reply) {
  std::map<std::string, bool> is_set;
  note_fields(reply, is_set);

  std::set<std::string> names;
  for (const auto& [name, is_ever_set] : is_set) {
    if (!is_ever_set) {
      names.insert(name);
    }
  }
  return names;
}

TEST(Replies, APageHasEveryFieldOfItsProtoInBothEncodings) {
  const messages::Page page{.messages = {message_with_every_field()},
                            .older = messages::Snowflake{1},
                            .newer = messages::Snowflake{2}};

  v1::ListMessagesResponse reply;
  ASSERT_TRUE(reply.ParseFromString(page_as_protobuf("general", page)));
  EXPECT_THAT(fields_never_set(reply), IsEmpty())
      << "add these to their listing in message_fields.h, and to the sample in this file";
  EXPECT_EQ(page_as_json("general", page), to_json(reply));
  EXPECT_EQ(message_as_json("general", page.messages.front()), to_json(reply.messages(0)));
}

TEST(Replies, ASidebarHasEveryFieldOfItsProtoInBothEncodings) {
  const messages::UserChannel busy{.channel = "acme/general",
                                   .last_message = message_with_every_field(),
                                   .read_id = messages::MessageId{-3},
                                   .unread = 2,
                                   .mentions = 1};
  const Sidebar sidebar{.items = {busy, {.channel = "empty"}}, .cursor = "next"};

  v1::ListUserChannelsResponse reply;
  ASSERT_TRUE(reply.ParseFromString(sidebar_as_protobuf(sidebar)));
  EXPECT_THAT(fields_never_set(reply), IsEmpty())
      << "add these to their listing in chat_replies.cc, and to the sample in this file";
  EXPECT_EQ(sidebar_as_json(sidebar), to_json(reply));
  EXPECT_EQ(to_json(reply.channels(1)), R"({"id":"empty","unread":0,"mentions":0})");
}

TEST(Replies, ASearchHasEveryFieldOfItsProtoInBothEncodingsAndACursorThatIsReadBack) {
  const search::Results results{.matches = {{"acme/général", message_with_every_field()}},
                                .next = search::Hit{"acme/général", messages::MessageId{-3}},
                                .is_indexing = true};

  v1::SearchMessagesResponse reply;
  ASSERT_TRUE(reply.ParseFromString(results_as_protobuf(results)));
  EXPECT_THAT(fields_never_set(reply), IsEmpty())
      << "add these to their listing in search_types.cc, and to the sample in this file";
  EXPECT_EQ(results_as_json(results), to_json(reply));
  EXPECT_EQ(results_as_json({}), to_json(v1::SearchMessagesResponse()));

  v1::SearchMessagesRequest request;
  request.set_q("hi");
  request.set_account("acme");
  request.set_cursor(reply.cursor());
  EXPECT_EQ(must(to_search(request, kSampleTime)).after, results.next);
}

TEST(Replies, APlainMessageHasNoFieldOfTheChat) {
  const messages::Message plain{.author_id = "ann", .content = "hi"};

  EXPECT_EQ(to_json(to_proto("c", plain)),
            R"({"id":"0","channel_id":"c","author_id":"ann","content":"hi",)"
            R"("timestamp":"2015-01-01T00:00:00.000Z"})");
}

TEST(Replies, ALeaseHasEveryFieldOfItsProtoInBothEncodings) {
  const std::vector<queue::Job> jobs = jobs_with_every_field();

  v1::LeaseJobsResponse reply;
  ASSERT_TRUE(reply.ParseFromString(leases_as_protobuf(jobs)));
  EXPECT_THAT(fields_never_set(reply), IsEmpty())
      << "add these to their listing in job_replies.cc, and to the sample in this file";
  EXPECT_EQ(leases_as_json(jobs), to_json(reply));
}

TEST(Replies, AFieldThatNothingSetsIsNoticed) {
  v1::ListMessagesResponse reply;
  *reply.add_messages() = to_proto("general", message_with_every_field());
  reply.mutable_messages(0)->clear_reply_to();

  EXPECT_THAT(fields_never_set(reply),
              IsSupersetOf({"levee.v1.Message.reply_to", "levee.v1.ListMessagesResponse.older"}));
}

TEST(Replies, AnExportedMessageIsImportedWithEveryFieldButItsSummary) {
  messages::Message message = message_with_every_field();

  v1::ImportedMessage line;
  must(read_json(to_json(to_proto("general", message)), line));
  message.summary = {};
  EXPECT_EQ(must(to_import(line)).message, message);
}

}  // namespace
}  // namespace levee::wire
