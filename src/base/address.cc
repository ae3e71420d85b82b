#include "base/address.h"

#include <boost/url/authority_view.hpp>

#include "base/text.h"

namespace levee {

Result<Address> Address::parse(std::string_view field, std::string_view text) {
  const auto parsed = boost::urls::parse_authority(text);
  const auto port = parsed ? parse_number<std::uint16_t>(parsed->port()) : std::nullopt;
  if (!port || parsed->has_userinfo() || parsed->encoded_host().empty()) {
    return invalid("{} must be HOST:PORT, as in 127.0.0.1:7481, got {}", field, quote(text));
  }
  return Address{.host = parsed->host_address(), .port = *port};
}

std::string Address::to_string() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace levee
