#include "cli/request/channels.h"

#include <algorithm>

#include "archive/channels/listing.h"
#include "base/spelling.h"
#include "base/tenant.h"
#include "base/text.h"
#include "cli/request/accounts.h"

namespace levee::cli {
namespace {

constexpr std::size_t kMostNamesCompared = 20'000;

// Whether `matches` accepts one of the channels that `request` lists. It isn't shown the rest.
Result<bool> any_channel(client::Client& client, v1::ListChannelsRequest request,
                         const std::function<bool(const std::string&)>& matches) {
  request.set_limit(archive::kListedAtOnce);
  do {
    const auto page = LEVEE_TRY(client.call<v1::ListChannelsResponse>(request));
    if (std::ranges::any_of(page.channels(), matches, &v1::Channel::id)) {
      return true;
    }
    request.set_cursor(page.cursor());
  } while (!request.cursor().empty());
  return false;
}

Result<bool> channel_exists(client::Client& client, const std::string& name) {
  v1::GetChannelRequest lookup;
  lookup.set_channel_id(name);
  if (LEVEE_TRY(client.call<v1::Channel>(lookup)).has_last_message()) {
    return true;
  }

  v1::ListChannelsRequest list;
  if (const std::string_view account = account_of(name); !account.empty()) {
    list.set_account(std::string(account));
  }
  return any_channel(client, list, [&](const std::string& each) { return each == name; });
}

Result<bool> is_account_in_use(client::Client& client, const std::string& id) {
  // An account that has only jobs may have a slash in its name.
  if (!id.contains('/')) {
    v1::ListChannelsRequest list;
    list.set_account(id);
    list.set_limit(1);
    if (!LEVEE_TRY(client.call<v1::ListChannelsResponse>(list)).channels().empty()) {
      return true;
    }
  }

  v1::GetAccountRequest lookup;
  lookup.set_account(id);
  return !LEVEE_TRY(client.call<v1::Account>(lookup)).unknown();
}

// If a list fails, the message only lacks its suggestion.
std::vector<std::string> some_channel_names(client::Client& client) {
  std::vector<std::string> names;
  std::ignore = any_channel(client, {}, [&](const std::string& name) {
    names.push_back(name);
    return names.size() == kMostNamesCompared;
  });
  return names;
}

std::vector<std::string> some_account_names(client::Client& client) {
  std::vector<std::string> names = some_channel_names(client);
  for (std::string& name : names) {
    name = std::string(account_of(name));
  }
  names.erase(std::ranges::unique(names).begin(), names.end());

  std::ignore = for_each_account(client, {}, [&](const v1::Account& account) -> Result<bool> {
    names.push_back(account.id());
    return names.size() < kMostNamesCompared;
  });
  return names;
}

Result<bool> or_true_if_denied(Result<bool> exists) {
  return !exists && exists.error().code == Code::kPermissionDenied ? Result<bool>(true) : exists;
}

Failure no_such_name(std::string_view kind, const std::string& name,
                     const std::vector<std::string>& others, std::string_view advice) {
  std::string rest = did_you_mean(name, others);
  if (!advice.empty()) {
    rest += fmt::format("{} {}", rest.empty() ? "." : "", advice);
  }
  return fail(Code::kNotFound, "there is no {} {}{}", kind, quote(name), rest);
}

}  // namespace

Result<> require_channel(client::Client& client, const std::string& name, std::string_view advice) {
  if (LEVEE_TRY(or_true_if_denied(channel_exists(client, name)))) {
    return {};
  }
  return no_such_name("channel", name, some_channel_names(client), advice);
}

Result<> require_account_in_use(client::Client& client, const std::string& id,
                                std::string_view advice) {
  if (LEVEE_TRY(or_true_if_denied(is_account_in_use(client, id)))) {
    return {};
  }
  return no_such_name("account", id, some_account_names(client), advice);
}

Result<std::optional<std::string>> sole_account_with_channels(client::Client& client) {
  std::optional<std::string> account;
  std::size_t listed = 0;
  const Result<bool> may_be_several = any_channel(client, {}, [&](const std::string& name) {
    if (!account) {
      account = account_of(name);
    }
    return account_of(name) != *account || ++listed == kMostNamesCompared;
  });

  if (!may_be_several && may_be_several.error().code == Code::kPermissionDenied) {
    return std::optional<std::string>();
  }
  if (LEVEE_TRY(may_be_several)) {
    return invalid(
        "give --channel, --user or --account, such as {}: `levee channels` lists the channels",
        quote(*account));
  }
  return std::optional(account.value_or(std::string(account_of(""))));
}

}  // namespace levee::cli
