#include "wire/search_types.h"

#include <set>

#include <absl/strings/escaping.h>

#include "base/bytes.h"
#include "messages/pages/unix_time.h"
#include "wire/message_fields.h"
#include "wire/message_requests.h"

namespace levee::wire {
namespace {

// The first byte of a cursor. The ID and the channel of a hit follow it.
constexpr std::uint8_t kSearchCursorFormat = 1;

std::string to_search_cursor(const search::Hit& hit) {
  return absl::WebSafeBase64Escape(
      ByteWriter().byte(kSearchCursorFormat).ascending(number(hit.id)).name(hit.channel).take());
}

// A cursor is only a position in the order of results, so no cursor widens a search.
Result<search::Hit> parse_search_cursor(const std::string& text) {
  std::string bytes;
  const bool is_base64 = absl::WebSafeBase64Unescape(text, &bytes);

  ByteReader reader(bytes);
  const std::uint8_t format = reader.byte();
  const messages::MessageId id{reader.ascending()};
  const std::string_view channel = reader.name();

  if (!is_base64 || format != kSearchCursorFormat || !reader.ok() || !reader.at_end() ||
      !check_name("channel", channel)) {
    return invalid("cursor must come from the previous reply of a search, got {}", quote(text));
  }
  return search::Hit{std::string(channel), id};
}

Result<messages::Cursor> to_search_bound(std::string_view field, std::string_view text, Time now) {
  const messages::Cursor bound = LEVEE_TRY(messages::Cursor::parse(field, text));

  if (const auto meant = likely_unix_time(bound.before(), messages::CursorUse::kRead, now)) {
    return invalid(
        "{} is {}, which looks like a Unix time in {}. Digits are an ID, so give that time as {}",
        field, number(bound.before()), meant->unit, format_time(meant->time));
  }
  return bound;
}

// A request that has only the channels, the account and the user.
Result<search::Request> to_search_scope(const v1::SearchMessagesRequest& request) {
  if (request.channel().empty() && !request.has_account() && !request.has_user()) {
    return invalid("say where to search: give channel, which may be repeated, account or user");
  }
  if (!request.channel().empty() && request.has_account()) {
    return invalid("channel doesn't go with account: give each channel's whole name");
  }
  if (std::cmp_greater(request.channel_size(), search::kMaxChannels)) {
    return invalid("channel may be given up to {} times, got {}", search::kMaxChannels,
                   request.channel_size());
  }

  for (const std::string& channel : request.channel()) {
    LEVEE_TRY(check_name("channel", channel));
  }
  if (request.has_account()) {
    LEVEE_TRY(check_channel_account(request.account()));
  }
  if (request.has_user()) {
    LEVEE_TRY(check_name("user", request.user()));
  }

  const std::set<std::string_view> distinct(request.channel().begin(), request.channel().end());
  return search::Request{.channels = std::vector<std::string>(distinct.begin(), distinct.end()),
                         .user = request.user(),
                         .account = request.account()};
}

// The fields of v1::SearchMessagesResponse.
void encode_results(auto& out, const search::Results& results) {
  out.list(LEVEE_FIELD(messages), results.matches, [](auto& item, const search::Match& match) {
    encode_message(item, match.channel, match.message);
  });
  if (results.next) {
    out.text(LEVEE_FIELD(cursor), to_search_cursor(*results.next));
  }
  out.boolean(LEVEE_FIELD(indexing), results.is_indexing);
}

}  // namespace

Result<search::Request> to_search(const v1::SearchMessagesRequest& request, Time now) {
  if (!request.has_q()) {
    return invalid("q is required: the words to search for");
  }
  LEVEE_TRY(check_byte_count("q", request.q().size(), search::kMaxQueryBytes));

  search::Request out = LEVEE_TRY(to_search_scope(request));
  out.text = request.q();
  out.limit = LEVEE_TRY(to_limit(request, search::kDefaultLimit, search::kMaxLimit));

  if (request.has_author_id()) {
    LEVEE_TRY(check_name("author_id", request.author_id()));
    out.author_id = request.author_id();
  }
  if (request.has_before()) {
    const messages::Cursor bound = LEVEE_TRY(to_search_bound("before", request.before(), now));
    out.ids.newest = predecessor(bound.before());
  }
  if (request.has_after()) {
    const messages::Cursor bound = LEVEE_TRY(to_search_bound("after", request.after(), now));
    out.ids.oldest = successor(bound.after());
  }
  if (!request.cursor().empty()) {
    out.after = LEVEE_TRY(parse_search_cursor(request.cursor()));
  }
  return out;
}

std::size_t results_bytes(const search::Results& results) {
  constexpr std::size_t kMatchOverheadBytes = 128;

  std::size_t bytes = 0;
  for (const search::Match& match : results.matches) {
    bytes += kMatchOverheadBytes + match.channel.size() + match.message.size_bytes();
  }
  return bytes;
}

std::string results_as_protobuf(const search::Results& results) {
  v1::SearchMessagesResponse out;
  ProtoEncoder encoder(out);
  encode_results(encoder, results);
  return out.SerializeAsString();
}

std::string results_as_json(const search::Results& results) {
  std::string out;
  out.reserve(results_bytes(results));
  JsonEncoder encoder(out);
  encode_results(encoder, results);
  encoder.finish();
  return out;
}

}  // namespace levee::wire
