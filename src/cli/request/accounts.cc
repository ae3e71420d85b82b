#include "cli/request/accounts.h"

#include "base/spelling.h"
#include "base/text.h"
#include "queue/job.h"

namespace levee::cli {
namespace {

Result<bool> account_exists(client::Client& client, const std::string& id) {
  v1::GetAccountRequest request;
  request.set_account(id);
  return !LEVEE_TRY(client.call<v1::Account>(request)).unknown();
}

std::string no_such_account(client::Client& client, const std::string& id) {
  constexpr std::size_t kMostCompared = 20'000;

  // If the list fails, the message only lacks its suggestion.
  std::vector<std::string> names;
  std::ignore = for_each_account(client, {}, [&](const v1::Account& account) -> Result<bool> {
    names.push_back(account.id());
    return names.size() < kMostCompared;
  });

  const std::string advice = did_you_mean(id, names);
  return fmt::format("there is no account {}{}", quote(id), advice.empty() ? "." : advice);
}

}  // namespace

Result<> for_each_account(client::Client& client, v1::ListAccountsRequest request,
                          const std::function<Result<bool>(const v1::Account&)>& visit) {
  request.set_limit(queue::kMaxBatch);
  do {
    const auto page = LEVEE_TRY(client.call<v1::ListAccountsResponse>(request));
    for (const v1::Account& account : page.accounts()) {
      if (!LEVEE_TRY(visit(account))) {
        return {};
      }
    }
    request.set_cursor(page.cursor());
  } while (!request.cursor().empty());
  return {};
}

Result<> require_account(client::Client& client, const std::string& id) {
  if (LEVEE_TRY(account_exists(client, id))) {
    return {};
  }
  return fail(Code::kNotFound, "{} To set it up before its first job, add --create",
              no_such_account(client, id));
}

void warn_if_unknown(client::Client& client, const std::string& id) {
  if (!account_exists(client, id).value_or(true)) {
    fmt::print(stderr, "levee: {}\n", no_such_account(client, id));
  }
}

Result<std::string> implied_account(client::Client& client) {
  const auto refuse_others = [](const v1::Account& account) -> Result<bool> {
    if (account.id() != queue::kDefaultName) {
      return invalid("give --account, such as {}: `levee accounts` lists them",
                     quote(account.id()));
    }
    return true;
  };

  const Result<> listed = for_each_account(client, {}, refuse_others);
  if (!listed && listed.error().code == Code::kPermissionDenied) {
    return invalid("give --account, since this token can't list the accounts");
  }
  LEVEE_TRY(listed);
  return std::string(queue::kDefaultName);
}

}  // namespace levee::cli
