// A short text, given to every parser of times, cursors, addresses and tokens.

#include "api/access/tokens.h"
#include "archive/times/time_reader.h"
#include "base/address.h"
#include "base/text.h"
#include "engines/cql/options.h"
#include "engines/fdb/url.h"
#include "fuzz/targets.h"
#include "messages/pages/cursor.h"
#include "queue/job.h"
#include "wire/json_reader.h"

namespace levee::fuzz {
namespace {

// An error goes into a protobuf string, whatever it quotes.
template <class T>
void check_error(const Result<T>& result) {
  LEVEE_CHECK(result || is_utf8(result.error().message));
}

}  // namespace

void fuzz_texts(std::string_view input) {
  LEVEE_CHECK(is_utf8(printable(input)));

  if (const auto token = queue::LeaseToken::parse(input)) {
    LEVEE_CHECK(queue::LeaseToken::parse(token->to_text()).value().job == token->job);
  }
  if (const auto json = wire::checked_json("text", input)) {
    LEVEE_CHECK(wire::checked_json("text", *json).value() == *json);
  }

  check_error(parse_time("text", input));
  check_error(archive::parse_unix_time("text", input));
  check_error(archive::TimeReader(absl::UTCTimeZone(), std::nullopt).read_sent("text", input));
  check_error(messages::Cursor::parse("text", input));
  check_error(Address::parse("text", input));
  check_error(cql::parse_url(input));
  check_error(fdb::parse_url(input));
  check_error(api::Tokens().add("text", input));
}

}  // namespace levee::fuzz
