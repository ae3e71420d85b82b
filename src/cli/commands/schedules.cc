#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/request/accounts.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"
#include "levee/v1/schedules.pb.h"
#include "queue/job.h"

namespace levee::cli {
namespace {

std::string format_run(const google::protobuf::Timestamp& time) {
  return format_time(wire::to_time("time", time).value_or(Time()));
}

void print_schedule_row(const v1::Schedule& schedule) {
  const std::string timing = schedule.has_cron()
                                 ? fmt::format("'{}' in {}", schedule.cron(), schedule.timezone())
                                 : fmt::format("every {} ms", schedule.every_ms());
  const std::string next =
      schedule.next_runs().empty() ? "never" : format_run(schedule.next_runs(0));

  fmt::print("{}\n", printable(fmt::format("{}  {}  {}  {}/{}  account {}", schedule.id(), timing,
                                           schedule.paused() ? "paused" : "next " + next,
                                           schedule.job().environment(), schedule.job().function(),
                                           schedule.account())));
}

void print_schedule(const v1::Schedule& schedule) {
  print_schedule_row(schedule);
  if (schedule.has_last_run_at()) {
    fmt::print("last: {}  job {}\n", format_run(schedule.last_run_at()),
               printable(schedule.last_job_id()));
  }
  for (const google::protobuf::Timestamp& time : schedule.next_runs()) {
    fmt::print("next: {}\n", format_run(time));
  }
}

// The request that would leave the schedule as it is.
v1::PutScheduleRequest request_for(const v1::Schedule& schedule) {
  v1::PutScheduleRequest request;
  if (schedule.has_cron()) {
    request.set_cron(schedule.cron());
  } else {
    request.set_every_ms(schedule.every_ms());
  }

  request.set_timezone(schedule.timezone());
  *request.mutable_job() = schedule.job();
  request.set_paused(schedule.paused());
  request.set_missed(schedule.missed());
  request.set_overlap(schedule.overlap());
  return request;
}

// The flags that add a schedule, or change one.
struct ScheduleChanges {
  Flags flags() {
    return {
        {"--cron", &cron, "When it runs: five fields, or six with the seconds first"},
        {.name = "--every-ms",
         .target = &every_ms,
         .help = "Or how often it runs",
         .excludes = "--cron"},
        {"--timezone", &timezone, "The zone of --cron, such as Europe/Berlin (UTC)"},
        {"--missed", &missed, "For the times that pass while Levee is down: once, skip or all"},
        {"--overlap", &overlap, "While the last job waits or runs: skip or allow"},
        {"--function", &function, "What is to run its jobs"},
        {"--payload", &payload, "Any JSON, for the worker"},
        {"--environment", &environment, "The tenant's environment"},
        {"--key", &key, "Queues its jobs with others of this key"},
        {"--priority", &priority, "0 to 9, highest first"},
        {"--max-attempts", &max_attempts, "How often to try each job"},
        {"--timeout-ms", &timeout_ms, "Fail an attempt that takes longer than this"},
        {"--pause", &pause, "Stop enqueueing its jobs"},
        {.name = "--resume",
         .target = &resume,
         .help = "Enqueue its jobs again",
         .excludes = "--pause"},
    };
  }

  bool are_given() const {
    return cron || every_ms || timezone || missed || overlap || function || payload ||
           environment || key || priority || max_attempts || timeout_ms || pause || resume;
  }

  bool make_a_schedule() const { return function && (cron || every_ms); }

  Result<> apply_to(v1::PutScheduleRequest& request) const {
    if (cron || every_ms) {
      request.clear_cron();
      request.clear_every_ms();
    }
    if (payload) {
      request.mutable_job()->clear_payload_base64();
    }
    if (pause || resume) {
      request.set_paused(pause);
    }

    LEVEE_TRY(set_fields(request, {{"cron", cron},
                                   {"every_ms", every_ms},
                                   {"timezone", timezone},
                                   {"missed", missed},
                                   {"overlap", overlap}}));
    return set_fields(*request.mutable_job(), {{"function", function},
                                               {"payload", payload},
                                               {"environment", environment},
                                               {"key", key},
                                               {"priority", priority},
                                               {"max_attempts", max_attempts},
                                               {"timeout_ms", timeout_ms}});
  }

  std::optional<std::string> cron;
  std::optional<std::string> every_ms;
  std::optional<std::string> timezone;
  std::optional<std::string> missed;
  std::optional<std::string> overlap;
  std::optional<std::string> function;
  std::optional<std::string> payload;
  std::optional<std::string> environment;
  std::optional<std::string> key;
  std::optional<std::string> priority;
  std::optional<std::string> max_attempts;
  std::optional<std::string> timeout_ms;
  bool pause = false;
  bool resume = false;
};

struct SchedulesOptions {
  Flags flags() {
    return Flags{
               {"ID", &id, "The schedule to show, add or change; without it, all are listed"},
               {"--account", &account, "Whose schedules; without it, every account's are listed"},
               {"--from", &from, "Show the next runs after this time, in RFC 3339"},
               {"--delete", &deletes, "Remove the schedule; its jobs stay"},
               {"--create", &may_create, "Add it even if the account has had no job yet"},
           } +
           changes.flags() + target.flags();
  }

  Result<> run() const {
    if ((changes.are_given() || deletes) && !id) {
      return invalid("name the ID of the schedule to {}", deletes ? "delete" : "add or change");
    }
    if (changes.are_given() && deletes) {
      return invalid("--delete doesn't go with flags that change the schedule");
    }
    if ((changes.are_given() || deletes) && from) {
      return invalid("--from goes only with showing or listing schedules");
    }
    LEVEE_TRY(check_json_flag("--payload", changes.payload));

    const auto client = LEVEE_TRY(target.connect(
        changes.make_a_schedule() ? Target::MissingStore::kCreate : Target::MissingStore::kRefuse));
    if (!id) {
      return list_schedules(*client);
    }

    const std::optional<std::string> whose =
        account ? *account : LEVEE_TRY(implied_account(*client));
    v1::GetScheduleRequest name;
    LEVEE_TRY(set_fields(name, {{"account", whose}, {"id", id}, {"from", from}}));

    const Result<> done = deletes ? delete_schedule(*client, name) : show_schedule(*client, name);
    if (!done && done.error().code == Code::kNotFound && !changes.make_a_schedule()) {
      warn_if_unknown(*client, name.account());
    }
    return done;
  }

  Result<> show_schedule(client::Client& client, const v1::GetScheduleRequest& name) const {
    const v1::Schedule schedule = LEVEE_TRY(changes.are_given() ? put_schedule(client, name)
                                                                : client.call<v1::Schedule>(name));
    target.json ? print_json(schedule) : print_schedule(schedule);
    return {};
  }

  // What no flag names stays as it is.
  Result<v1::Schedule> put_schedule(client::Client& client,
                                    const v1::GetScheduleRequest& name) const {
    v1::PutScheduleRequest request;
    if (const Result<v1::Schedule> stored = client.call<v1::Schedule>(name)) {
      request = request_for(*stored);
    } else if (stored.error().code != Code::kNotFound) {
      return Failure(stored.error());
    } else if (!changes.make_a_schedule()) {
      return fail(Code::kNotFound, "{}. To add it, give --function, and --cron or --every-ms",
                  stored.error().message);
    } else if (name.account() != queue::kDefaultName && !may_create) {
      LEVEE_TRY(require_account(client, name.account()));
    }

    request.set_account(name.account());
    request.set_id(name.id());
    LEVEE_TRY(changes.apply_to(request));
    return client.call<v1::Schedule>(request);
  }

  Result<> delete_schedule(client::Client& client, const v1::GetScheduleRequest& name) const {
    v1::DeleteScheduleRequest request;
    request.set_account(name.account());
    request.set_id(name.id());

    const auto response = LEVEE_TRY(client.call<v1::DeleteScheduleResponse>(request));
    target.json ? print_json(response) : fmt::print("deleted {}\n", printable(name.id()));
    return {};
  }

  Result<> list_schedules(client::Client& client) const {
    v1::ListSchedulesResponse all;
    if (account) {
      LEVEE_TRY(add_schedules(client, account, all));
    } else {
      LEVEE_TRY(for_each_account(client, {}, [&](const v1::Account& each) -> Result<bool> {
        LEVEE_TRY(add_schedules(client, each.id(), all));
        return true;
      }));
    }

    if (target.json) {
      print_json(all);
    } else {
      std::ranges::for_each(all.schedules(), print_schedule_row);
    }
    if (account && all.schedules().empty()) {
      warn_if_unknown(client, *account);
    }
    return {};
  }

  Result<> add_schedules(client::Client& client, const std::optional<std::string>& whose,
                         v1::ListSchedulesResponse& all) const {
    v1::ListSchedulesRequest request;
    request.set_limit(queue::kMaxBatch);
    LEVEE_TRY(set_fields(request, {{"account", whose}, {"from", from}}));

    do {
      const auto page = LEVEE_TRY(client.call<v1::ListSchedulesResponse>(request));
      all.mutable_schedules()->MergeFrom(page.schedules());
      request.set_cursor(page.cursor());
    } while (!request.cursor().empty());
    return {};
  }

  Target target;
  std::optional<std::string> id;
  std::optional<std::string> account;
  std::optional<std::string> from;
  ScheduleChanges changes;
  bool deletes = false;
  bool may_create = false;
};

}  // namespace

Command schedules_command() {
  return make_command<SchedulesOptions>("schedules", "List, add, change or delete schedules");
}

}  // namespace levee::cli
