#include "wire/erasure_types.h"

#include <algorithm>

#include <absl/strings/escaping.h>

#include "base/tenant.h"
#include "base/text.h"
#include "wire/message_requests.h"
#include "wire/schema.h"

namespace levee::wire {
namespace {

// For a request and for a status, which name a user differently.
template <class Names>
Result<messages::Subject> subject_named_by(const Names& names,
                                           const std::optional<messages::UserDigest>& user) {
  if (names.has_channel() == (user || names.has_account())) {
    return invalid("give one of user, channel and account; only user may come with account");
  }

  if (names.has_channel()) {
    LEVEE_TRY(check_name("channel", names.channel()));
  } else if (names.has_account()) {
    // An account that has only jobs may have a slash in its name.
    LEVEE_TRY(user ? check_channel_account(names.account())
                   : check_name("account", names.account()));
  }
  return messages::Subject{.user = user, .account = names.account(), .channel = names.channel()};
}

Result<messages::UserDigest> parse_user_digest(const std::string& hex) {
  messages::UserDigest digest{};
  if (hex.size() != 2 * digest.size() || hex.find_first_not_of("0123456789abcdef") != hex.npos) {
    return invalid("user_sha256 must be {} hex digits, got {}", 2 * digest.size(), quote(hex));
  }

  std::ranges::copy(absl::HexStringToBytes(hex), digest.begin());
  return digest;
}

Result<messages::SideKey> to_erased_key(const v1::EraseInChannelRequest::SideKey& given,
                                        std::string_view channel) {
  const std::optional<messages::Space> space = messages::to_space(given.space());
  if (!space || given.key().empty()) {
    return invalid("each of side_keys needs a known space and a key");
  }
  LEVEE_TRY(check_name("scope", given.scope()));

  messages::SideKey key{{*space, given.scope(), given.group()}, given.key()};
  if (messages::channel_of(key) != channel) {
    return invalid("each of side_keys must be of channel {}", quote(channel));
  }
  return key;
}

}  // namespace

Result<messages::Subject> to_subject(const v1::StartErasureRequest& request) {
  if (!request.has_user()) {
    return subject_named_by(request, std::nullopt);
  }
  LEVEE_TRY(check_name("user", request.user()));
  return subject_named_by(request, messages::digest_of_user(request.user()));
}

Result<messages::ListQuery> to_list_query(const v1::ListErasuresRequest& request) {
  if (request.has_user()) {
    LEVEE_TRY(check_name("user", request.user()));
  }
  if (request.has_account()) {
    LEVEE_TRY(check_name("account", request.account()));
  }

  const std::size_t limit =
      LEVEE_TRY(to_limit(request, messages::kDefaultListLimit, messages::kMaxListLimit));
  return messages::ListQuery{.after = request.cursor(), .limit = limit};
}

std::string to_hex(const messages::UserDigest& user) {
  return absl::BytesToHexString(std::string(user.begin(), user.end()));
}

std::string_view account_of_erasure(const v1::Erasure& erasure) {
  return erasure.has_channel() ? account_of(erasure.channel()) : erasure.account();
}

v1::ErasureTask new_task(const messages::Subject& subject) {
  v1::ErasureTask task;
  v1::Erasure& status = *task.mutable_erasure();
  status.set_state(v1::Erasure::STATE_RUNNING);
  status.mutable_counts();

  if (subject.user) {
    status.set_user_sha256(to_hex(*subject.user));
  }
  if (!subject.channel.empty()) {
    status.set_channel(subject.channel);
  }
  if (!subject.account.empty()) {
    status.set_account(subject.account);
  }
  return task;
}

Result<v1::ErasureTask> to_task(const messages::StoredTask& stored) {
  v1::ErasureTask task;
  if (!task.ParseFromString(stored.task) || !to_time("finished", task.erasure().finished()) ||
      !to_time("recheck_at", task.recheck_at())) {
    return fail(Code::kFailedPrecondition, "the record of erasure {} is damaged",
                number(stored.id));
  }

  task.mutable_erasure()->set_id(number(stored.id));
  set_time(*task.mutable_erasure()->mutable_started(), time_of(stored.id));
  return task;
}

v1::Erasure to_status(const v1::ErasureTask& task) {
  v1::Erasure status = task.erasure();
  if (task.has_recheck_at()) {
    v1::Unreached& place = *status.add_unreached();
    place.set_kind(v1::Unreached::KIND_ENGINE);
    place.set_detail(fmt::format(
        "A write of a node that failed may still land in the keyspace. Levee looks for it at {}, "
        "erases it, and then removes this entry.",
        format_time(to_time("recheck_at", task.recheck_at()).value())));
  }
  return status;
}

Result<messages::Erasure> to_erasure(const v1::Erasure& status, std::int64_t cutoff) {
  if (status.id() <= 0 || cutoff < status.id()) {
    return invalid("an erasure needs an id, and a cutoff at or above it");
  }

  std::optional<messages::UserDigest> user;
  if (status.has_user_sha256()) {
    user = LEVEE_TRY(parse_user_digest(status.user_sha256()));
  }
  messages::Subject subject = LEVEE_TRY(subject_named_by(status, user));
  return messages::Erasure{.id = messages::Version{status.id()},
                           .subject = std::move(subject),
                           .cutoff = messages::Version{cutoff}};
}

v1::EraseInChannelRequest to_request(std::string_view channel, const messages::Erase& write) {
  v1::EraseInChannelRequest request;
  request.set_channel_id(std::string(channel));
  request.set_cutoff(number(write.cutoff));
  request.set_purges(write.purges);

  for (const messages::MessageId id : write.ids) {
    request.add_ids(number(id));
  }
  for (const messages::SideKey& key : write.side) {
    v1::EraseInChannelRequest::SideKey& out = *request.add_side_keys();
    out.set_space(std::to_underlying(key.list.space));
    out.set_scope(key.list.scope);
    out.set_group(key.list.group);
    out.set_key(key.key);
  }
  for (const messages::NonceRecord& record : write.nonces) {
    v1::EraseInChannelRequest::Nonce& out = *request.add_nonces();
    out.set_author_id(record.nonce.author_id);
    out.set_text(record.nonce.text);
    out.set_id(number(record.id));
  }
  return request;
}

Result<messages::Erase> to_write(const v1::EraseInChannelRequest& request) {
  LEVEE_TRY(check_name("channel_id", request.channel_id()));
  LEVEE_TRY(check_range("the number of ids, side_keys and nonces",
                        request.ids_size() + request.side_keys_size() + request.nonces_size(), 0,
                        messages::kMaxErasedPerTurn));

  messages::Erase write{.cutoff = messages::Version{request.cutoff()}, .purges = request.purges()};
  for (const std::int64_t id : request.ids()) {
    write.ids.push_back(messages::MessageId{id});
  }
  for (const v1::EraseInChannelRequest::SideKey& key : request.side_keys()) {
    write.side.push_back(LEVEE_TRY(to_erased_key(key, request.channel_id())));
  }
  for (const v1::EraseInChannelRequest::Nonce& nonce : request.nonces()) {
    LEVEE_TRY(check_name("a nonce's author_id", nonce.author_id()));
    LEVEE_TRY(check_name("a nonce's text", nonce.text()));
    write.nonces.push_back({{nonce.author_id(), nonce.text()}, messages::MessageId{nonce.id()}});
  }
  return write;
}

v1::ErasureCounts to_proto(const messages::Erased& erased) {
  v1::ErasureCounts counts;
  counts.set_messages(erased.messages);
  counts.set_reactions(erased.reactions);
  counts.set_memberships(erased.memberships);
  return counts;
}

messages::Erased to_erased(const v1::ErasureCounts& counts) {
  return {.messages = static_cast<std::int64_t>(counts.messages()),
          .reactions = static_cast<std::int64_t>(counts.reactions()),
          .memberships = static_cast<std::int64_t>(counts.memberships())};
}

void add_counts(v1::ErasureCounts& total, const v1::ErasureCounts& more) {
  total.set_messages(total.messages() + more.messages());
  total.set_reactions(total.reactions() + more.reactions());
  total.set_memberships(total.memberships() + more.memberships());
  total.set_channels(total.channels() + more.channels());
  total.set_jobs(total.jobs() + more.jobs());
  total.set_schedules(total.schedules() + more.schedules());
  total.set_rewritten_bytes(total.rewritten_bytes() + more.rewritten_bytes());
}

}  // namespace levee::wire
