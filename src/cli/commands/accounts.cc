#include "cli/request/accounts.h"

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/request/fields.h"
#include "cli/request/settings_patch.h"
#include "cli/request/target.h"
#include "levee/v1/accounts.pb.h"

namespace levee::cli {
namespace {

constexpr std::string_view kAccountRow = "{:>9}  {:>9}  {:>7}  {:>7}  {:>6}  {:>11}  {:>9}  {}\n";

void print_account_header() {
  fmt::print(kAccountRow, "SCHEDULED", "READY", "LEASED", "DEAD", "WEIGHT", "CONCURRENCY", "SHARD",
             "ACCOUNT");
}

// What only some accounts have, and so has no column.
std::string backlog_notes(const v1::Account& account) {
  std::string notes;
  if (account.counts().blocked() > 0) {
    notes += fmt::format(" ({} blocked)", account.counts().blocked());
  }
  if (account.settings().has_max_backlog()) {
    notes += fmt::format(" (max backlog {})", account.settings().max_backlog());
  }
  return notes;
}

void print_account_row(const v1::Account& account) {
  const v1::Account::Counts& counts = account.counts();
  const v1::AccountSettings& settings = account.settings();
  const std::string shard = account.has_moving_to()
                                ? fmt::format("{} to {}", account.shard(), account.moving_to())
                                : std::to_string(account.shard());

  fmt::print(kAccountRow, counts.scheduled(), counts.ready(), counts.leased(), counts.dead(),
             settings.weight(),
             settings.has_concurrency() ? std::to_string(settings.concurrency()) : "none", shard,
             printable(account.id()) + backlog_notes(account) +
                 (settings.paused() ? " (paused)" : "") +
                 (account.unknown() ? " (doesn't exist)" : ""));
}

struct AccountsOptions {
  Flags flags() {
    return Flags{
               {"ACCOUNT", &account, "One account; without it, all"},
               {"--dead", &only_dead, "List only those with dead jobs"},
               {"--paused", &only_paused, "List only those that are paused"},
               {"--search", &search, "List only those whose name has this text"},
               {"--backlog", &by_backlog, "List only those with jobs ready, most first"},
               {"--weight", &weight, "Set its share of the workers"},
               {"--concurrency", &concurrency, "Set how many of its jobs may run at once, or none"},
               {"--max-backlog", &max_backlog, "Set how many of its jobs may wait, or none"},
               {"--tier", &tier, "Move it to that tier's database"},
               {"--pause", &pause, "Stop leasing its jobs"},
               {.name = "--resume",
                .target = &resume,
                .help = "Lease its jobs again",
                .excludes = "--pause"},
               {"--create", &may_create, "Set it up even if it has had no job yet"},
           } +
           target.flags();
  }

  Result<> run() const {
    const bool changes =
        weight || concurrency || max_backlog || tier || pause || resume || may_create;
    if (!account) {
      return changes ? invalid("name the ACCOUNT to change") : list_accounts();
    }

    const auto client = LEVEE_TRY(target.connect());
    const v1::Account found = LEVEE_TRY(changes ? update_account(*client) : get_account(*client));
    if (found.unknown()) {
      warn_if_unknown(*client, found.id());
    }

    if (target.json) {
      print_json(found);
    } else {
      print_account_header();
      print_account_row(found);
    }
    return {};
  }

  Result<v1::Account> get_account(client::Client& client) const {
    v1::GetAccountRequest request;
    LEVEE_TRY(set_fields(request, {{"account", account}}));
    return client.call<v1::Account>(request);
  }

  Result<v1::Account> update_account(client::Client& client) const {
    v1::UpdateAccountRequest request;
    v1::AccountSettings& settings = *request.mutable_settings();
    LEVEE_TRY(set_fields(request, {{"account", account}}));
    LEVEE_TRY(set_fields(settings, {{"weight", weight}, {"tier", tier}}));
    LEVEE_TRY(set_or_clear(settings, {{"concurrency", concurrency}, {"max_backlog", max_backlog}}));
    if (pause || resume) {
      settings.set_paused(pause);
    }

    LEVEE_TRY(may_create ? Result<>() : require_account(client, request.account()));
    return client.call<v1::Account>(request);
  }

  Result<> list_accounts() const {
    v1::ListAccountsRequest request;
    if (only_dead) {
      request.set_has(v1::ListAccountsRequest::HAS_DEAD);
    }
    if (by_backlog) {
      request.set_order(v1::ListAccountsRequest::ORDER_BACKLOG);
    }
    request.set_paused(only_paused);
    LEVEE_TRY(set_fields(request, {{"search", search}}));
    const auto client = LEVEE_TRY(target.connect());

    v1::ListAccountsResponse all;
    LEVEE_TRY(for_each_account(*client, request, [&](const v1::Account& each) -> Result<bool> {
      *all.add_accounts() = each;
      return true;
    }));

    if (target.json) {
      print_json(all);
    } else {
      print_account_header();
      std::ranges::for_each(all.accounts(), print_account_row);
    }
    return {};
  }

  Target target;
  std::optional<std::string> account;
  std::optional<std::string> weight;
  std::optional<std::string> concurrency;
  std::optional<std::string> max_backlog;
  std::optional<std::string> tier;
  std::optional<std::string> search;
  bool only_dead = false;
  bool only_paused = false;
  bool by_backlog = false;
  bool pause = false;
  bool resume = false;
  bool may_create = false;
};

}  // namespace

Command accounts_command() {
  return make_command<AccountsOptions>("accounts", "List accounts, or set one's weight and limits");
}

}  // namespace levee::cli
