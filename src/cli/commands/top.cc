#include <thread>

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/output/units.h"
#include "cli/request/target.h"
#include "levee/v1/activity.pb.h"

namespace levee::cli {
namespace {

using Lines = std::vector<std::string>;

constexpr auto kTopInterval = std::chrono::seconds(1);

// Names come last, because they can be of any width.
constexpr std::string_view kHotChannelRow = "{:>6} {:>9} {:>9} {:>9} {:>8} {:>8}  {}";
constexpr std::string_view kHotAccountRow = "{:>6} {:>6} {:>9} {:>9} {:>9} {:>7} {:>6}  {}";

std::string describe_latency(bool is_known, const v1::Percentiles& latency) {
  return is_known ? fmt::format(" (p50 {}, p99 {})", format_ms(latency.p50_ms()),
                                format_ms(latency.p99_ms()))
                  : "";
}

Lines describe_totals(const v1::GetActivityResponse& activity) {
  const v1::ActivitySample& total = activity.total();
  return {
      fmt::format("node {}, over the last {:.0f}s: {} errors/s", activity.node_id(),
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

Lines describe_activity(const v1::GetActivityResponse& activity) {
  Lines lines = describe_totals(activity);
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
  constexpr int kOtherLines = 9;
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
           } +
           target.server_flags();
  }

  Result<> run() const {
    v1::GetActivityRequest request;
    if (limit) {
      LEVEE_TRY(check_range("--limit", *limit, 1, 100));
      request.set_limit(*limit);
    }

    const auto client = LEVEE_TRY(target.connect());
    const auto activity = LEVEE_TRY(client->call<v1::GetActivityResponse>(request));
    if (target.json) {
      print_json(activity);
    } else if (once || isatty(STDOUT_FILENO) == 0) {
      fmt::print("{}\n", fmt::join(describe_activity(activity), "\n"));
    } else {
      watch(*client);
    }
    return {};
  }

  // Keeps running through a server's restart, which is when it is most needed.
  [[noreturn]] void watch(client::Client& client) const {
    while (true) {
      v1::GetActivityRequest request;
      request.set_limit(limit.value_or(rows_that_fit()));

      const auto activity = client.call<v1::GetActivityResponse>(request);
      redraw(activity ? describe_activity(*activity) : Lines{printable(activity.error().message)});
      std::this_thread::sleep_for(kTopInterval);
    }
  }

  Target target;
  std::optional<std::int64_t> limit;
  bool once = false;
};

}  // namespace

Command top_command() {
  return make_command<TopOptions>("top", "Watch a server's hottest channels and accounts");
}

}  // namespace levee::cli
