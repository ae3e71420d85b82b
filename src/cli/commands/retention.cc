#include "archive/channels/accounts.h"
#include "archive/channels/listing.h"
#include "base/tenant.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/output/progress_bar.h"
#include "cli/output/units.h"
#include "cli/request/channels.h"
#include "cli/request/confirm.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"
#include "levee/v1/erasure.pb.h"
#include "messages/policy/policies.h"

namespace levee::cli {
namespace {

constexpr std::string_view kRuleRow = "{:>6}  {:<7}  {}\n";

// As in "channel 'acme/general'". The message has one of the two fields.
template <class Scoped>
std::string describe_scope(const Scoped& scoped) {
  return scoped.has_channel() ? "channel " + quote(scoped.channel())
                              : "account " + quote(scoped.account());
}

std::string describe_history(const v1::ExpiringHistory& history) {
  if (history.messages() == 0) {
    return "no message";
  }
  return fmt::format("{} ({}) in {}", format_count(history.messages(), "message"),
                     format_bytes(history.bytes()), format_count(history.channels(), "channel"));
}

void print_rule(const v1::GetRetentionResponse& rule) {
  if (!rule.has_effective_days()) {
    fmt::print("{} has no rule\n", describe_scope(rule));
    return;
  }
  fmt::print("{} keeps messages for {}{}\n", describe_scope(rule),
             format_count(rule.effective_days(), "day"),
             rule.has_days() ? "" : ", by its account's rule");
}

void print_rules(const v1::GetRetentionResponse& list) {
  fmt::print(kRuleRow, "DAYS", "OF", "NAME");
  for (const v1::RetentionRule& rule : list.rules()) {
    fmt::print(kRuleRow, rule.days(), rule.has_channel() ? "channel" : "account",
               printable(rule.has_channel() ? rule.channel() : rule.account()));
  }
}

// Gives the last reply, which has the totals.
Result<v1::SetRetentionResponse> run_dry(client::Client& client, v1::SetRetentionRequest request) {
  request.set_dry_run(true);

  ProgressBar bar;
  v1::SetRetentionResponse last;
  LEVEE_TRY(archive::for_each_response<v1::SetRetentionResponse>(
      client, request, [&](const v1::SetRetentionResponse& reply) {
        bar.show({.stage = "counting", .messages = reply.would_delete().messages()});
        last = reply;
        return Result<>();
      }));
  return last;
}

// Whether the channel has a rule, and its account a shorter one.
Result<bool> outlasts_its_account(client::Client& client, const std::string& channel) {
  v1::GetRetentionRequest of_channel;
  of_channel.set_channel(channel);
  v1::GetRetentionRequest of_account;
  of_account.set_account(std::string(account_of(channel)));

  const auto own = LEVEE_TRY(client.call<v1::GetRetentionResponse>(of_channel));
  const auto inherited = LEVEE_TRY(client.call<v1::GetRetentionResponse>(of_account));
  return inherited.has_days() && inherited.days() < own.days();
}

// Clearing a channel's rule deletes history, now or later, if its account's is shorter.
Result<> confirm_rule(client::Client& client, const v1::SetRetentionRequest& request) {
  const v1::ExpiringHistory history = LEVEE_TRY(run_dry(client, request)).would_delete();
  if (!request.has_days() && history.messages() == 0) {
    if (!request.has_channel() || !LEVEE_TRY(outlasts_its_account(client, request.channel()))) {
      return {};
    }
  }

  const std::string action =
      request.has_days() ? fmt::format("delete the messages of {} after {}",
                                       describe_scope(request), format_count(request.days(), "day"))
                         : fmt::format("put {} under its account's rule", describe_scope(request));
  return confirm(fmt::format("{}, which deletes {} now", action, describe_history(history)),
                 "the rule was not changed");
}

struct RetentionOptions {
  Flags flags() {
    return Flags{
               {"--account", &account, "This account's rule; without it or --channel, all rules"},
               {.name = "--channel",
                .target = &channel,
                .help = "This channel's rule, which wins over its account's",
                .excludes = "--account"},
               {"--days", &days, "Set how long messages are kept, or none"},
               {"--dry-run", &is_dry_run, "Count what --days would delete now, and change nothing"},
               {"--yes", &yes, "Don't ask first"},
               {"--create", &may_create, "Set the rule even if the name has had no message yet"},
           } +
           target.flags();
  }

  Result<> run() const {
    LEVEE_TRY(account ? archive::check_account_flag(*account) : Result<>());
    LEVEE_TRY(channel ? check_name("--channel", *channel) : Result<>());

    if (days) {
      return account || channel ? change(*days) : invalid("--days needs --account or --channel");
    }
    if (is_dry_run || yes || may_create) {
      return invalid("--dry-run, --yes and --create go with --days");
    }
    return account || channel ? show() : list();
  }

  Result<> change(const std::string& new_days) const {
    const v1::SetRetentionRequest request = LEVEE_TRY(to_request(new_days));
    const auto client = LEVEE_TRY(target.connect());

    // A rule outlasts the last message that it deletes, and then its name may be in no list.
    if (!may_create && !LEVEE_TRY(get_rule(*client)).has_days()) {
      LEVEE_TRY(require_name(*client, request.has_days()
                                          ? "To set a rule before its first message, add --create"
                                          : ""));
    }

    if (is_dry_run) {
      const v1::SetRetentionResponse counted = LEVEE_TRY(run_dry(*client, request));
      target.json ? print_json(counted)
                  : fmt::print("this would delete {} now; nothing was changed\n",
                               describe_history(counted.would_delete()));
      return {};
    }

    LEVEE_TRY(yes ? Result<>() : confirm_rule(*client, request));
    LEVEE_TRY(client->call<v1::SetRetentionResponse>(request));
    print(LEVEE_TRY(get_rule(*client)));
    return {};
  }

  Result<v1::SetRetentionRequest> to_request(const std::string& new_days) const {
    v1::SetRetentionRequest request;
    LEVEE_TRY(set_fields(request, {{"account", account}, {"channel", channel}}));

    if (new_days == "none") {
      request.add_clear("days");
    } else if (const std::optional<int> number = parse_number<int>(new_days)) {
      LEVEE_TRY(check_range("--days", *number, 1, messages::kMaxRetentionDays));
      request.set_days(*number);
    } else {
      return invalid("--days must be a whole number or none, got {}", quote(new_days));
    }
    return request;
  }

  Result<> show() const {
    const auto client = LEVEE_TRY(target.connect());
    const v1::GetRetentionResponse rule = LEVEE_TRY(get_rule(*client));

    const Result<> known = rule.has_days() ? Result<>() : require_name(*client, "");
    if (!known && known.error().code == Code::kNotFound) {
      fmt::print(stderr, "levee: {}\n", known.error().message);
    }
    print(rule);
    return {};
  }

  Result<> list() const {
    v1::GetRetentionRequest request;
    request.set_limit(archive::kListedAtOnce);
    const auto client = LEVEE_TRY(target.connect());

    v1::GetRetentionResponse all;
    LEVEE_TRY(archive::for_each_response<v1::GetRetentionResponse>(
        *client, request, [&](const v1::GetRetentionResponse& page) {
          all.MergeFrom(page);
          return Result<>();
        }));
    all.clear_cursor();

    // A confined token is given its account's rule in place of the list.
    if (all.has_account()) {
      print(all);
    } else {
      target.json ? print_json(all) : print_rules(all);
    }
    return {};
  }

  Result<v1::GetRetentionResponse> get_rule(client::Client& client) const {
    v1::GetRetentionRequest request;
    LEVEE_TRY(set_fields(request, {{"account", account}, {"channel", channel}}));
    return client.call<v1::GetRetentionResponse>(request);
  }

  Result<> require_name(client::Client& client, std::string_view advice) const {
    return channel ? require_channel(client, *channel, advice)
                   : require_account_in_use(client, account.value_or(""), advice);
  }

  void print(const v1::GetRetentionResponse& rule) const {
    target.json ? print_json(rule) : print_rule(rule);
  }

  Target target;
  std::optional<std::string> account;
  std::optional<std::string> channel;
  std::optional<std::string> days;
  bool is_dry_run = false;
  bool yes = false;
  bool may_create = false;
};

}  // namespace

Command retention_command() {
  return make_command<RetentionOptions>("retention", "Show or set how long messages are kept");
}

}  // namespace levee::cli
