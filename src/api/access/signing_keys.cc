#include "api/access/signing_keys.h"

#include <algorithm>
#include <cstdlib>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <jwt.h>

#include "base/file.h"
#include "base/text.h"
#include "client/credentials.h"

// libjwt checks the signature and nothing else. It takes the algorithm from the token's own header,
// looks at no time, and reports a claim of the wrong type as if it were absent.
namespace levee::api {
namespace {

constexpr std::size_t kMaxCachedTokenBytes = 16 << 20;

using Jwt = std::unique_ptr<jwt_t, decltype([](jwt_t* jwt) { jwt_free(jwt); })>;
using JwtText = std::unique_ptr<char, decltype([](char* text) { std::free(text); })>;

const unsigned char* bytes_of(std::string_view key) {
  return reinterpret_cast<const unsigned char*>(key.data());
}

// Null if the token is malformed, or this key didn't sign it. An empty key checks no signature.
Jwt decode_jwt(const std::string& token, std::string_view key) {
  jwt_t* jwt = nullptr;
  jwt_decode(&jwt, token.c_str(), bytes_of(key), static_cast<int>(key.size()));
  return Jwt(jwt);
}

Result<> check_jwt_header(const std::string& token) {
  const Jwt jwt = decode_jwt(token, "");
  const char* algorithm = jwt ? jwt_get_header(jwt.get(), "alg") : nullptr;
  if (algorithm == nullptr || std::string_view(algorithm) != "HS256") {
    return fail(Code::kUnauthenticated, "a signed token must be a JWT that is signed with HS256");
  }
  if (JwtText(jwt_get_headers_json(jwt.get(), "crit"))) {
    return fail(Code::kUnauthenticated, "the token's header has 'crit', which Levee doesn't know");
  }
  return {};
}

// Empty if it is absent. A claim that is there but unreadable must not leave the token unconfined.
Result<std::string> name_claim(jwt_t& jwt, const char* claim) {
  if (!JwtText(jwt_get_grants_json(&jwt, claim))) {
    return "";
  }

  const char* name = jwt_get_grant(&jwt, claim);
  if (name == nullptr || !check_name(claim, name)) {
    return fail(Code::kUnauthenticated,
                "the token's '{}' must be a string of 1 to {} bytes, without control characters",
                claim, kMaxNameBytes);
  }
  return name;
}

Result<std::optional<Time>> time_claim(jwt_t& jwt, const char* claim) {
  // A time in milliseconds, which is a common mistake, lies beyond this.
  constexpr double kEndOfYear9999 = 253'402'300'800;

  const JwtText text(jwt_get_grants_json(&jwt, claim));
  if (!text) {
    return std::nullopt;
  }

  const std::optional<double> seconds = parse_number<double>(text.get());
  if (!seconds || *seconds < 0 || *seconds > kEndOfYear9999) {
    return fail(Code::kUnauthenticated, "the token's '{}' must be a number of seconds since 1970",
                claim);
  }
  return Time(std::chrono::floor<Duration>(std::chrono::duration<double>(*seconds)));
}

// A scope that Levee doesn't know may be meant for another service, and grants nothing.
Result<ScopeSet> scope_claim(jwt_t& jwt) {
  const char* names = jwt_get_grant(&jwt, "scope");
  if (names == nullptr && JwtText(jwt_get_grants_json(&jwt, "scope"))) {
    return fail(Code::kUnauthenticated,
                "the token's 'scope' must be a string, with spaces between the scopes");
  }

  ScopeSet scopes;
  for (const absl::string_view name : absl::StrSplit(names == nullptr ? "" : names, ' ')) {
    if (const Result<v1::Scope> scope = parse_scope({name.data(), name.size()})) {
      scopes.add(*scope);
    }
  }
  return scopes;
}

Result<Caller> caller_of(jwt_t& jwt) {
  Caller caller{.scopes = LEVEE_TRY(scope_claim(jwt))};
  caller.principal.account = LEVEE_TRY(name_claim(jwt, "account"));
  caller.principal.user = LEVEE_TRY(name_claim(jwt, "sub"));
  caller.principal.expires_at = LEVEE_TRY(time_claim(jwt, "exp"));
  if (!caller.principal.expires_at) {
    return fail(Code::kUnauthenticated, "a signed token must have 'exp', the time when it expires");
  }
  return caller;
}

}  // namespace

Result<SigningKeys> SigningKeys::parse(std::string_view source, std::string_view text) {
  std::vector<std::string> lines = absl::StrSplit(std::string(text), '\n');

  SigningKeys keys;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    std::string& line = lines[index];
    absl::StripAsciiWhitespace(&line);
    if (line.empty() || line.starts_with('#')) {
      continue;
    }
    if (line.contains('\r')) {
      return invalid("{}:{}: a line must end with LF or CRLF, not CR alone", source, index + 1);
    }
    if (line.contains(" #") || line.contains("\t#")) {
      return invalid("{}:{}: a comment must have a line of its own", source, index + 1);
    }
    if (line.size() < kMinKeyBytes) {
      return invalid(
          "{}:{}: a key must have at least {} bytes: make one with `openssl rand -hex 32`", source,
          index + 1, kMinKeyBytes);
    }
    if (keys.keys_.size() == kMaxKeys) {
      return invalid("{} holds more than {} keys", source, kMaxKeys);
    }
    if (std::ranges::find(keys.keys_, line, &Key::secret) == keys.keys_.end()) {
      keys.keys_.push_back({.secret = std::move(line)});
    }
  }

  if (keys.empty()) {
    return invalid("{} holds no key", source);
  }
  return keys;
}

Result<SigningKeys> SigningKeys::load(const std::string& path) {
  return parse(path, LEVEE_TRY(read_small_file("--signing-keys", path)));
}

std::string SigningKeys::sign(const Claims& claims) const {
  jwt_t* created = nullptr;
  LEVEE_CHECK(jwt_new(&created) == 0);
  const Jwt jwt(created);

  std::vector<std::string> scopes(claims.scopes.size());
  std::ranges::transform(claims.scopes, scopes.begin(), scope_name);
  const auto add = [&jwt](const char* claim, const std::string& text) {
    LEVEE_CHECK(text.empty() || jwt_add_grant(jwt.get(), claim, text.c_str()) == 0);
  };
  add("scope", fmt::format("{}", fmt::join(scopes, " ")));
  add("account", claims.account);
  add("sub", claims.user);

  const auto expires_at = std::chrono::ceil<std::chrono::seconds>(claims.expires_at);
  LEVEE_CHECK(jwt_add_grant_int(jwt.get(), "exp", expires_at.time_since_epoch().count()) == 0);

  const std::string& key = keys_.at(0).secret;
  LEVEE_CHECK(jwt_set_alg(jwt.get(), JWT_ALG_HS256, bytes_of(key), static_cast<int>(key.size())) ==
              0);
  const JwtText token(jwt_encode_str(jwt.get()));
  LEVEE_CHECK(token != nullptr);
  return token.get();
}

Result<Caller> SigningKeys::verify(std::string_view token, Time now) const {
  Verified verified = LEVEE_TRY(find_or_decode(token));
  if (now < verified.not_before) {
    return fail(Code::kUnauthenticated, "the token is not valid yet");
  }
  LEVEE_TRY(verified.caller.principal.check_valid(now));
  return std::move(verified.caller);
}

Result<SigningKeys::Verified> SigningKeys::find_or_decode(std::string_view token) const {
  {
    const std::scoped_lock lock(cache_->mutex);
    const auto found = cache_->by_token.find(absl::string_view(token.data(), token.size()));
    if (found != cache_->by_token.end()) {
      return found->second;
    }
  }

  std::string text(token);
  Verified verified = LEVEE_TRY(decode(text));

  const std::scoped_lock lock(cache_->mutex);
  if (cache_->bytes > kMaxCachedTokenBytes) {
    cache_->by_token.clear();
    cache_->bytes = 0;
  }
  cache_->bytes += text.size() + sizeof(Verified);
  cache_->by_token.emplace(std::move(text), verified);
  return verified;
}

Result<SigningKeys::Verified> SigningKeys::decode(const std::string& token) const {
  if (!client::looks_signed(token)) {
    return fail(Code::kUnauthenticated, "the token is not one of this server's");
  }
  LEVEE_TRY(check_jwt_header(token));

  for (const Key& key : keys_) {
    if (const Jwt jwt = decode_jwt(token, key.secret)) {
      Verified verified{.caller = LEVEE_TRY(caller_of(*jwt))};
      verified.not_before = LEVEE_TRY(time_claim(*jwt, "nbf")).value_or(Time());
      verified.caller.principal.revoked = key.revoked.get_token();
      return verified;
    }
  }
  return fail(Code::kUnauthenticated, "the token is not signed with any of this server's keys");
}

std::vector<std::stop_source> SigningKeys::succeed(const SigningKeys& old) {
  std::vector<std::stop_source> gone;
  for (const Key& key : old.keys_) {
    if (const auto kept = std::ranges::find(keys_, key.secret, &Key::secret); kept != keys_.end()) {
      kept->revoked = key.revoked;
    } else {
      gone.push_back(key.revoked);
    }
  }
  return gone;
}

}  // namespace levee::api
