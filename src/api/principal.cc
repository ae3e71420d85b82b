#include "api/principal.h"

#include "base/tenant.h"

namespace levee::api {

bool Principal::covers_channel(std::string_view channel) const {
  return account.empty() || account_of(channel) == account;
}

Result<> Principal::check_valid(Time now) const {
  if (expires_at && now >= *expires_at) {
    return fail(Code::kUnauthenticated, "the token has expired");
  }
  if (revoked.stop_requested()) {
    return fail(Code::kUnauthenticated, "the token is no longer one of this server's");
  }
  return {};
}

}  // namespace levee::api
