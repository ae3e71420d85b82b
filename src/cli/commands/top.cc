#include <thread>

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/output/units.h"
#include "cli/request/target.h"
#include "levee/v1/accounts.pb.h"
#include "levee/v1/activity.pb.h"

namespace levee::cli {
namespace {

using Lines = std::vector<std::string>;

constexpr auto kTopInterval = std::chrono::seconds(1);

// Of stuck backlogs, and of incidents.
constexpr int kMostNotices = 3;

// Names come last, because they can be of any width.
constexpr std::string_view kHotChannelRow = "{:>6} {:>9} {:>9} {:>9} {:>8} {:>8}  {}";
constexpr std::string_view kHotAccountRow = "{:>6} {:>6} {:>9} {:>9} {:>9} {:>7} {:>6}  {}";

std::string describe_latency(bool is_known, const v1::Percentiles& latency) {
  return is_known ? fmt::format(" (p50 {}, p99 {})", format_ms(latency.p50_ms()),
                                format_ms(latency.p99_ms()))
                  : "";
}

std::string describe_nodes(const v1::GetActivityResponse& activity) {
  if (activity.nodes_size() <= 1) {
    return fmt::format("node {}", activity.node_id());
  }
  const auto missing =
      std::ranges::count_if(activity.nodes(), &v1::GetActivityResponse::Node::has_problem);
  return fmt::format("{} of {} nodes", activity.nodes_size() - missing, activity.nodes_size());
}

Lines describe_totals(const v1::GetActivityResponse& activity) {
  const v1::ActivitySample& total = activity.total();
  return {
      fmt::format("{}, over the last {:.0f}s: {} errors/s", describe_nodes(activity),
                  activity.window_seconds(), format_rate(total.errors())),
      fmt::format("reads   {}/s{}, {}/s from the store", format_rate(total.messages().reads()),
                  describe_latency(total.has_read_latency(), total.read_latency()),
                  format_rate(total.messages().store_reads())),
      fmt::format("writes  {}/s{}", format_rate(total.messages().writes()),
                  describe_latency(total.has_write_latency(), total.write_latency())),
      fmt::format("jobs    {}/s in, {}/s done, {} running{}", format_rate(total.jobs().enqueued()),
                  format_rate(total.jobs().completed()), format_rate(total.jobs().workers()),
                  total.has_job_wait() ? ", wait" + describe_latency(true, total.job_wait()) : ""),
  };
}

void add_backlog(Lines& lines, const Result<v1::GetBacklogResponse>& backlog) {
  if (!backlog) {
    lines.push_back("backlog unknown: " + printable(backlog.error().message));
    return;
  }

  lines.push_back(fmt::format("backlog {} ready", fmt::group_digits(backlog->ready())));
  for (const v1::GetBacklogResponse::Entry& entry : backlog->backlogs()) {
    const v1::Account& account = entry.account();
    if (entry.stuck()) {
      lines.push_back(fmt::format(
          "stuck   {} ready and not draining, {} running: {}{}",
          fmt::group_digits(account.counts().ready()), fmt::group_digits(account.counts().leased()),
          printable(account.id()), account.settings().paused() ? " (paused)" : ""));
    }
  }
}

void add_incidents(Lines& lines, const v1::GetActivityResponse& activity) {
  for (int index = 0; index < std::min(activity.incidents_size(), kMostNotices); ++index) {
    const v1::Incident& incident = activity.incidents(index);
    const Time last_seen = wire::to_time("last_seen_at", incident.last_seen_at()).value_or(Time());
    lines.push_back(
        fmt::format("flood   up to {}/s, {}: {}", format_rate(incident.peak_rate()),
                    incident.ongoing() ? "ongoing" : "until " + format_time(last_seen),
                    printable(incident.has_channel() ? "channel " + incident.channel()
                                                     : "account " + incident.account())));
  }
}

// What stands above the tables.
Lines describe_summary(const v1::GetActivityResponse& activity, client::Client& client) {
  Lines lines = describe_totals(activity);

  v1::GetBacklogRequest request;
  request.set_limit(kMostNotices);
  add_backlog(lines, client.call<v1::GetBacklogResponse>(request));
  add_incidents(lines, activity);

  for (const v1::GetActivityResponse::Node& node : activity.nodes()) {
    if (node.has_problem()) {
      lines.push_back(
          fmt::format("missing node {}: {}", node.node_id(), printable(node.problem())));
    }
  }
  return lines;
}

std::string describe_hot(const v1::HotChannel& hot) {
  const v1::ChannelRates& rates = hot.rates();
  return fmt::format(kHotChannelRow, format_share(hot.share()), format_rate(rates.reads()),
                     format_rate(rates.store_reads()), format_rate(rates.writes()),
                     format_rate(rates.other_reads()), format_rate(rates.errors()),
                     printable(hot.id()));
}

std::string describe_hot(const v1::HotAccount& hot) {
  const v1::JobRates& rates = hot.rates();
  const auto count = [&](std::int64_t jobs) {
    return hot.has_account() ? fmt::format("{}", fmt::group_digits(jobs)) : "?";
  };
  return fmt::format(kHotAccountRow, format_share(hot.worker_share()),
                     format_share(hot.weight_share()), format_rate(rates.enqueued()),
                     format_rate(rates.completed()), count(hot.account().counts().ready()),
                     rates.has_mean_wait_ms() ? format_ms(rates.mean_wait_ms()) : "-",
                     count(hot.account().counts().dead()),
                     printable(hot.id()) + (hot.account().settings().paused() ? " (paused)" : ""));
}

template <class Items>
void add_table(Lines& lines, std::string header, const Items& items) {
  lines.emplace_back();
  lines.push_back(std::move(header));
  for (const auto& item : items) {
    lines.push_back(describe_hot(item));
  }
  if (items.empty()) {
    lines.emplace_back("  (none)");
  }
}

Lines describe_activity(const v1::GetActivityResponse& activity, client::Client& client) {
  Lines lines = describe_summary(activity, client);
  add_table(lines,
            fmt::format(kHotChannelRow, "SHARE", "READS/S", "STORE/S", "WRITES/S", "OTHER/S",
                        "ERRORS/S", "CHANNEL"),
            activity.channels());
  add_table(lines,
            fmt::format(kHotAccountRow, "SHARE", "WEIGHT", "IN/S", "DONE/S", "READY", "WAIT",
                        "DEAD", "ACCOUNT"),
            activity.accounts());
  return lines;
}

// As many rows as let both tables fit the terminal.
int rows_that_fit() {
  constexpr int kOtherLines = 11 + 2 * kMostNotices;
  constexpr int kMostRows = 100;

  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return size.ws_row == 0 ? 10 : std::clamp((size.ws_row - kOtherLines) / 2, 1, kMostRows);
}

// Leaves the terminal's modes as they were, so that Ctrl-C needs no handler.
void redraw(const Lines& lines) {
  constexpr std::string_view kHomeWithoutWrap = "\x1b[H\x1b[?7l";
  constexpr std::string_view kEraseRestAndWrap = "\x1b[J\x1b[?7h";

  fmt::print("{}{}\x1b[K\n{}", kHomeWithoutWrap, fmt::join(lines, "\x1b[K\n"), kEraseRestAndWrap);
  std::fflush(stdout);
}

struct TopOptions {
  Flags flags() {
    return Flags{
               {"--limit", &limit, "How many channels, and how many accounts: 1 to 100"},
               {"--once", &once, "Print once, as it does where the output is no terminal"},
               {"--node", &only_node, "Show only the node that is asked, and not its whole ring"},
           } +
           target.server_flags();
  }

  Result<> run() const {
    v1::GetActivityRequest request;
    request.set_ring(!only_node);
    if (limit) {
      LEVEE_TRY(check_range("--limit", *limit, 1, 100));
      request.set_limit(*limit);
    }

    const auto client = LEVEE_TRY(target.connect());
    const auto activity = LEVEE_TRY(client->call<v1::GetActivityResponse>(request));
    if (target.json) {
      print_json(activity);
    } else if (once || isatty(STDOUT_FILENO) == 0) {
      fmt::print("{}\n", fmt::join(describe_activity(activity, *client), "\n"));
    } else {
      watch(*client, request);
    }
    return {};
  }

  // Keeps running through a server's restart, which is when it is most needed.
  [[noreturn]] void watch(client::Client& client, v1::GetActivityRequest request) const {
    while (true) {
      request.set_limit(limit.value_or(rows_that_fit()));

      const auto activity = client.call<v1::GetActivityResponse>(request);
      redraw(activity ? describe_activity(*activity, client)
                      : Lines{printable(activity.error().message)});
      std::this_thread::sleep_for(kTopInterval);
    }
  }

  Target target;
  std::optional<std::int64_t> limit;
  bool once = false;
  bool only_node = false;
};

}  // namespace

Command top_command() {
  return make_command<TopOptions>("top", "Watch the hottest channels and accounts");
}

}  // namespace levee::cli
