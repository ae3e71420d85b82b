#pragma once

#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "api/access/tokens.h"

namespace levee::api {

// What `SigningKeys::sign` puts into a token.
struct Claims {
  std::vector<v1::Scope> scopes;
  std::string account;  // Empty for every account.
  std::string user;     // Empty for a service.
  Time expires_at;
};

// The keys that sign tokens, which are JWTs with HS256. No error message contains any part of a key
// or of a token. Thread-safe.
class SigningKeys {
 public:
  // RFC 7518 asks for a key as long as the hash.
  static constexpr std::size_t kMinKeyBytes = 32;

  // A token that no key signed is tried against each.
  static constexpr std::size_t kMaxKeys = 16;

  // `text` has a key on each line that is neither blank nor a comment. `source` names it in an
  // error.
  static Result<SigningKeys> parse(std::string_view source, std::string_view text);

  // Reads the file that --signing-keys names. Blocks.
  static Result<SigningKeys> load(const std::string& path);

  bool empty() const { return keys_.empty(); }

  // Signs with the first key, which must exist.
  std::string sign(const Claims& claims) const;

  // Fails with kUnauthenticated unless one of the keys signed the token, and it is valid at `now`.
  Result<Caller> verify(std::string_view token, Time now) const;

  // Call it on the keys that replace `old`, before they are used. Returns the sources of
  // `Principal::revoked` for those of `old` that are gone.
  std::vector<std::stop_source> succeed(const SigningKeys& old);

 private:
  struct Key {
    std::string secret;
    std::stop_source revoked;
  };

  struct Verified {
    Caller caller;
    Time not_before;
  };

  // Checking a signature costs more than serving a cached page, so it is done once for each token.
  struct Cache {
    std::mutex mutex;
    absl::flat_hash_map<std::string, Verified> by_token;
    std::size_t bytes = 0;
  };

  Result<Verified> find_or_decode(std::string_view token) const;
  Result<Verified> decode(const std::string& token) const;

  std::vector<Key> keys_;
  std::unique_ptr<Cache> cache_ = std::make_unique<Cache>();
};

}  // namespace levee::api
