#include "engines/opensearch/location.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <boost/url/parse.hpp>

#include "base/text.h"

namespace levee::opensearch {
namespace {

constexpr std::string_view kDefaultIndexName = "levee";
constexpr std::size_t kMaxIndexNameBytes = 200;

// OpenSearch takes others for patterns, lists of indexes or its own endpoints.
bool is_plain_index_name(std::string_view name) {
  const auto is_allowed = [](char letter) {
    return absl::ascii_islower(letter) || absl::ascii_isdigit(letter) || letter == '-' ||
           letter == '_';
  };
  return name.size() <= kMaxIndexNameBytes && absl::ascii_isalnum(name.front()) &&
         std::ranges::all_of(name, is_allowed);
}

}  // namespace

// The errors quote no part of the URL, since any part of a malformed one may be the password.
Result<Location> parse_location(std::string_view url) {
  using boost::urls::scheme;

  const auto parsed = boost::urls::parse_absolute_uri(url);
  if (!parsed || (parsed->scheme_id() != scheme::http && parsed->scheme_id() != scheme::https) ||
      parsed->encoded_host().empty() || parsed->has_query() ||
      (parsed->has_port() && !parse_number<std::uint16_t>(parsed->port()))) {
    return invalid(
        "the URL of OpenSearch must be http[s]://[USER:PASSWORD@]HOST[:PORT][/INDEX], with any "
        "punctuation in USER and PASSWORD percent-encoded");
  }

  const std::string path = parsed->path();
  const std::string index = path.size() > 1 ? path.substr(1) : std::string(kDefaultIndexName);
  if (!is_plain_index_name(index)) {
    return invalid(
        "the index in the URL of OpenSearch must be at most {} lowercase letters, digits, '-' and "
        "'_', and start with a letter or a digit",
        kMaxIndexNameBytes);
  }

  return Location{
      .origin = fmt::format("{}://{}", std::string_view(parsed->scheme()),
                            std::string_view(parsed->encoded_host_and_port())),
      .index = index,
      .user = parsed->user(),
      .password = parsed->password(),
  };
}

}  // namespace levee::opensearch
