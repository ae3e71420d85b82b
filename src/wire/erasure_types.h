#pragma once

#include <string>
#include <string_view>

#include "levee/v1/erasure_notes.pb.h"
#include "messages/chat/queries.h"
#include "messages/policy/writes.h"

// Between the messages of erasure.proto and erasure_notes.proto, and the message service's types.
// What comes from a request is checked.
namespace levee::wire {

Result<messages::Subject> to_subject(const v1::StartErasureRequest& request);
Result<messages::ListQuery> to_list_query(const v1::ListErasuresRequest& request);

// As Erasure.user_sha256 has it.
std::string to_hex(const messages::UserDigest& user);

// The account within which the erasure stays. Empty for a user in every account.
std::string_view account_of_erasure(const v1::Erasure& erasure);

// Whether it is of a whole account, and so reaches the job queue.
inline bool erases_jobs(const v1::Erasure& erasure) {
  return erasure.has_account() && !erasure.has_user_sha256();
}

// The task of an erasure that has just begun. It has no ID until it is read back.
v1::ErasureTask new_task(const messages::Subject& subject);
Result<v1::ErasureTask> to_task(const messages::StoredTask& stored);
v1::Erasure to_status(const v1::ErasureTask& task);

// It is not sealed.
Result<messages::Erasure> to_erasure(const v1::Erasure& status, std::int64_t cutoff);

v1::EraseInChannelRequest to_request(std::string_view channel, const messages::Erase& write);
Result<messages::Erase> to_write(const v1::EraseInChannelRequest& request);

v1::ErasureCounts to_proto(const messages::Erased& erased);
messages::Erased to_erased(const v1::ErasureCounts& counts);
void add_counts(v1::ErasureCounts& total, const v1::ErasureCounts& more);

template <class Response>
Result<Response> parse_reply(const std::string& reply) {
  Response response;
  if (!response.ParseFromString(reply)) {
    return fail(Code::kUnknown, "another node's reply can't be read");
  }
  return response;
}

}  // namespace levee::wire
