#pragma once

#include <functional>
#include <string>

#include "client/client.h"
#include "levee/v1/accounts.pb.h"

// The API takes any name for an account, and creates the account at its first job or setting. These
// keep a command from mistaking a misspelled name for a real one.
namespace levee::cli {

// Visits the accounts that `request` lists, page by page, until `visit` fails or returns false.
Result<> for_each_account(client::Client& client, v1::ListAccountsRequest request,
                          const std::function<Result<bool>(const v1::Account&)>& visit);

// For a command that would create the account: fails if it doesn't exist, and names --create.
Result<> require_account(client::Client& client, const std::string& id);

// For a command that found nothing: says so on standard error if the account doesn't exist.
void warn_if_unknown(client::Client& client, const std::string& id);

// The account of a command that needs one and wasn't given --account. That is `default` as long as
// there is no other, and otherwise an error.
Result<std::string> implied_account(client::Client& client);

}  // namespace levee::cli
