#include <thread>

#include "archive/channels/listing.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/erasure_status.h"
#include "cli/output/print.h"
#include "cli/output/progress_bar.h"
#include "cli/request/channels.h"
#include "cli/request/confirm.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"

namespace levee::cli {
namespace {

constexpr auto kErasurePollInterval = std::chrono::milliseconds(100);

Result<v1::Erasure> get_erasure(client::Client& client, std::int64_t id) {
  v1::GetErasureRequest request;
  request.set_id(id);
  return client.call<v1::Erasure>(request);
}

Result<v1::Erasure> wait_until_done(client::Client& client, v1::Erasure erasure) {
  ProgressBar bar;
  while (erasure.state() != v1::Erasure::STATE_DONE) {
    bar.show(state_of(erasure), std::nullopt, describe_removed(erasure.counts()));
    std::this_thread::sleep_for(kErasurePollInterval);

    Result<v1::Erasure> next = get_erasure(client, erasure.id());
    if (!next) {
      return fail(next.error().code, "{}; the erasure goes on, and `levee erase {}` shows it",
                  next.error().message, erasure.id());
    }

    const std::string& cause = next->waiting_for().message();
    if (!cause.empty() && cause != erasure.waiting_for().message()) {
      bar.clear();
      fmt::print(stderr, "levee: the erasure waits, and will try again: {}\n", printable(cause));
    }
    if (erasure.has_user()) {
      next->set_user(erasure.user());
    }
    erasure = std::move(*next);
  }
  return erasure;
}

// As in "user 'ann' in every account, with their messages, reactions and memberships".
std::string describe_subject(const v1::StartErasureRequest& request) {
  if (request.has_user()) {
    return fmt::format(
        "user {} in {}, with their messages, reactions and memberships", quote(request.user()),
        request.has_account() ? "account " + quote(request.account()) : "every account");
  }
  if (request.has_channel()) {
    return fmt::format("channel {}, with its messages and members", quote(request.channel()));
  }
  return fmt::format("account {}, with all its channels, jobs, schedules and settings",
                     quote(request.account()));
}

struct EraseOptions {
  Flags flags() {
    return Flags{
               {"ID", &id, "An erasure to show"},
               {"--user", &user, "Erase this user's messages, reactions and memberships"},
               {"--channel", &channel, "Erase this channel"},
               {"--account", &account, "Erase this account; with --user, the user only there"},
               {"--list", &lists, "Erase nothing, and list the erasures of --user or --account"},
               {"--yes", &yes, "Don't ask first"},
               {"--force", &force, "Erase a channel or an account even if it isn't listed"},
               {"--wait", &wait, "Wait until the erasure is done"},
           } +
           target.flags();
  }

  Result<> run() const {
    LEVEE_TRY(user ? check_name("--user", *user) : Result<>());
    LEVEE_TRY(channel ? check_name("--channel", *channel) : Result<>());
    LEVEE_TRY(account ? check_name("--account", *account) : Result<>());

    const bool has_subject = user || channel || account;
    if (id) {
      if (has_subject || lists || yes || force) {
        return invalid("the ID of an erasure goes only with --wait");
      }
      return show(*id);
    }
    if (lists || !has_subject) {
      if (channel || yes || force || wait) {
        return invalid("{}", lists ? "--list goes only with --user and --account"
                                   : "name what to erase, with --user, --channel or --account");
      }
      return list();
    }
    if (channel && (user || account)) {
      return invalid("--channel doesn't go with --user or --account");
    }
    return start();
  }

  Result<> start() const {
    v1::StartErasureRequest request;
    LEVEE_TRY(set_fields(request, {{"user", user}, {"channel", channel}, {"account", account}}));

    const auto client = LEVEE_TRY(target.connect());
    if (!force) {
      constexpr std::string_view kAdvice = "To erase what may be left of it, add --force";
      LEVEE_TRY(channel ? require_channel(*client, *channel, kAdvice) : Result<>());
      LEVEE_TRY(account ? require_account_in_use(*client, *account, kAdvice) : Result<>());
    }
    if (!yes) {
      LEVEE_TRY(confirm("erase for good " + describe_subject(request), "nothing was erased"));
    }

    // In a stopped store, the erasure runs only while this command does.
    v1::Erasure erasure = LEVEE_TRY(client->call<v1::Erasure>(request));
    if (wait || target.data) {
      erasure = LEVEE_TRY(wait_until_done(*client, std::move(erasure)));
    }
    print(erasure);

    if (erasure.state() != v1::Erasure::STATE_DONE) {
      fmt::print(stderr, "(to follow it: levee erase {} --wait)\n", erasure.id());
    } else if (user && describe_removed(erasure.counts()).empty()) {
      fmt::print(stderr, "levee: user {} had no message, reaction or membership\n", quote(*user));
    }
    return {};
  }

  Result<> show(std::int64_t erasure_id) const {
    const auto client = LEVEE_TRY(target.connect());
    v1::Erasure erasure = LEVEE_TRY(get_erasure(*client, erasure_id));

    if (wait && erasure.state() != v1::Erasure::STATE_DONE) {
      if (target.data) {
        return fail(Code::kFailedPrecondition, "erasure {} is {}, and goes on once a server starts",
                    erasure_id, state_of(erasure));
      }
      erasure = LEVEE_TRY(wait_until_done(*client, std::move(erasure)));
    }
    print(erasure);
    return {};
  }

  Result<> list() const {
    v1::ListErasuresRequest request;
    request.set_limit(archive::kListedAtOnce);
    LEVEE_TRY(set_fields(request, {{"user", user}, {"account", account}}));
    const auto client = LEVEE_TRY(target.connect());

    v1::ListErasuresResponse all;
    LEVEE_TRY(archive::for_each_response<v1::ListErasuresResponse>(
        *client, request, [&](const v1::ListErasuresResponse& page) {
          all.mutable_erasures()->MergeFrom(page.erasures());
          return Result<>();
        }));
    target.json ? print_json(all) : print_erasures(all);
    return {};
  }

  void print(const v1::Erasure& erasure) const {
    target.json ? print_json(erasure) : print_erasure(erasure);
  }

  Target target;
  std::optional<std::int64_t> id;
  std::optional<std::string> user;
  std::optional<std::string> channel;
  std::optional<std::string> account;
  bool lists = false;
  bool yes = false;
  bool force = false;
  bool wait = false;
};

}  // namespace

Command erase_command() {
  return make_command<EraseOptions>(
      "erase", "Erase a user, a channel or an account for good, or list the erasures");
}

}  // namespace levee::cli
