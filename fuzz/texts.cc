// A short text, given to every parser of times, cursors, addresses, tokens and searches.

#include <ranges>

#include "api/access/tokens.h"
#include "archive/times/time_reader.h"
#include "base/address.h"
#include "base/text.h"
#include "engines/cql/options.h"
#include "engines/fdb/url.h"
#include "fuzz/targets.h"
#include "messages/pages/cursor.h"
#include "queue/job.h"
#include "queue/schedules/cron.h"
#include "search/text/query.h"
#include "search/text/terms.h"
#include "wire/json_reader.h"

namespace levee::fuzz {
namespace {

// An error goes into a protobuf string, whatever it quotes.
template <class T>
void check_error(const Result<T>& result) {
  LEVEE_CHECK(result || is_utf8(result.error().message));
}

void check_cron(std::string_view input) {
  const auto cron = queue::Cron::parse(input);
  check_error(cron);
  if (cron) {
    const absl::CivilSecond from(2025, 3, 1);
    const absl::CivilSecond first = cron->first_from(from);
    LEVEE_CHECK(first >= from && cron->first_from(first) == first);
  }
}

// The first line is a query, and the rest is a message.
void check_search(std::string_view input) {
  const auto [query_text, message] = cut_at(input, '\n');

  const std::string terms = search::terms_of(message);
  for (const auto term : std::views::split(terms, ' ')) {
    LEVEE_CHECK(term.size() <= search::kMaxTermBytes && check_name("term", std::string_view(term)));
  }

  const search::Query query = search::parse_query(query_text);
  LEVEE_CHECK(!search::matches(query, terms) ||
              search::matches(search::widen_for_index(query), terms));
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

  check_cron(input);
  check_search(input);

  check_error(parse_time("text", input));
  check_error(archive::parse_unix_time("text", input));
  check_error(archive::TimeReader(absl::UTCTimeZone(), std::nullopt).read_sent("text", input));
  check_error(messages::Cursor::parse("text", input));  // Of pages, feeds and streams.
  check_error(Address::parse("text", input));
  check_error(cql::parse_url(input));
  check_error(fdb::parse_url(input));
  check_error(api::Tokens().add("text", input));
}

}  // namespace levee::fuzz
