#include <algorithm>
#include <chrono>
#include <thread>

#include "archive/channels/accounts.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/message_line.h"
#include "cli/output/print.h"
#include "cli/request/channels.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"
#include "levee/v1/search.pb.h"
#include "search/service.h"

namespace levee::cli {
namespace {

constexpr std::int64_t kMostMatchesListed = 10'000;
constexpr std::int64_t kDefaultIndexWaitMs = 60'000;
constexpr std::int64_t kLongestIndexWaitMs = 24 * 60 * 60 * 1000;
constexpr auto kIndexPollInterval = std::chrono::milliseconds(250);

// Asks for the pages of one search. Until `patience` has passed, it asks again for a page from
// which older history may be missing.
class SearchPages {
 public:
  SearchPages(client::Client& client, std::chrono::milliseconds patience)
      : client_(client), deadline_(std::chrono::steady_clock::now() + patience) {}

  // Up to `limit` matches as one reply, which is `indexing` if any of its pages was.
  Result<v1::SearchMessagesResponse> collect(v1::SearchMessagesRequest request,
                                             std::int64_t limit) {
    v1::SearchMessagesResponse all;
    while (all.messages_size() < limit) {
      request.set_limit(std::min<std::int64_t>(limit - all.messages_size(), search::kMaxLimit));
      const v1::SearchMessagesResponse page = LEVEE_TRY(await_page(request));
      all.mutable_messages()->MergeFrom(page.messages());
      all.set_indexing(all.indexing() || page.indexing());

      if (page.cursor().empty()) {
        return all;
      }
      request.set_cursor(page.cursor());
    }

    all.set_cursor(request.cursor());
    return all;
  }

 private:
  Result<v1::SearchMessagesResponse> await_page(const v1::SearchMessagesRequest& request) {
    while (true) {
      auto page = LEVEE_TRY(client_.call<v1::SearchMessagesResponse>(request));
      if (!page.indexing() || std::chrono::steady_clock::now() >= deadline_) {
        return page;
      }

      if (!std::exchange(has_waited_, true)) {
        fmt::print(stderr, "levee: waiting while older history is indexed, up to --wait-ms\n");
      }
      std::this_thread::sleep_for(kIndexPollInterval);
    }
  }

  client::Client& client_;
  const std::chrono::steady_clock::time_point deadline_;
  bool has_waited_ = false;
};

struct SearchOptions {
  Flags flags() {
    return Flags{
               required("QUERY", &words,
                        R"(Words that must all match, -words that must not, prefix* and )"
                        R"('"a phrase"', whose double quotes must get past the shell)"),
               {"--channel", &channels, "Search this channel; repeatable"},
               {"--account", &account, "Search this account's channels; by default the only one's"},
               {"--user", &user, "Search the channels of which this user is a member"},
               {"--author", &author, "Only this user's messages"},
               {"--before", &before, "An ID or a time: only older messages"},
               {"--after", &after, "An ID or a time: only newer messages"},
               {"--limit", &limit, "How many messages, 1 to 10000"},
               {"--wait-ms", &wait_ms,
                "Wait this long for older history to be indexed, then print what is found and "
                "fail"},
           } +
           target.flags();
  }

  Result<> run() const {
    LEVEE_TRY(check_flags());

    v1::SearchMessagesRequest request;
    request.set_q(LEVEE_TRY(checked_text("QUERY", fmt::format("{}", fmt::join(words, " ")))));
    LEVEE_TRY(set_fields(
        request, {{"user", user}, {"author_id", author}, {"before", before}, {"after", after}}));

    const auto client = LEVEE_TRY(target.connect());
    LEVEE_TRY(set_scope(*client, request));

    SearchPages pages(*client, std::chrono::milliseconds(wait_ms));
    return report(LEVEE_TRY(pages.collect(request, limit)));
  }

  Result<> check_flags() const {
    if (words.size() == 1 && words.front() == "-h") {
      return invalid("-h would find every message without the word 'h'; --help prints the help");
    }

    LEVEE_TRY(check_range("--limit", limit, 1, kMostMatchesListed));
    LEVEE_TRY(check_range("--wait-ms", wait_ms, 0, kLongestIndexWaitMs));
    LEVEE_TRY(account ? archive::check_account_flag(*account) : Result<>());
    LEVEE_TRY(user ? check_name("--user", *user) : Result<>());
    LEVEE_TRY(author ? check_name("--author", *author) : Result<>());
    for (const std::string& channel : channels) {
      LEVEE_TRY(check_name("--channel", channel));
    }
    return {};
  }

  // The API finds nothing in a channel or an account that doesn't exist, which would hide a typo.
  Result<> set_scope(client::Client& client, v1::SearchMessagesRequest& request) const {
    for (const std::string& channel : channels) {
      const bool is_whole = !account || account_of(channel) == *account;
      const std::string name = is_whole ? channel : archive::in_account(*account, channel);
      LEVEE_TRY(require_channel(client, name, ""));
      request.add_channel(name);
    }
    if (!channels.empty() || (user && !account)) {
      return {};
    }

    if (account) {
      LEVEE_TRY(require_account_in_use(client, *account, ""));
      return set_fields(request, {{"account", account}});
    }

    // An end user's token can't list channels, and the server knows which are theirs.
    const std::optional<std::string> implied = LEVEE_TRY(sole_account_with_channels(client));
    return set_fields(request, {{"account", implied}});
  }

  Result<> report(const v1::SearchMessagesResponse& found) const {
    if (target.json) {
      print_json(found);
    } else {
      for (const v1::Message& message : found.messages()) {
        print_message_line(message, /*names_channel=*/true);
      }
    }

    if (found.has_cursor()) {
      fmt::print(stderr, "levee: there may be more than these {}; raise --limit\n", limit);
    }
    if (found.indexing()) {
      return fail(Code::kUnavailable,
                  "older history is still being indexed, so matches may be missing; search again "
                  "later, or raise --wait-ms");
    }
    if (found.messages().empty()) {
      fmt::print(stderr, "levee: no message matches\n");
    }
    return {};
  }

  Target target;
  std::vector<std::string> words;
  std::vector<std::string> channels;
  std::optional<std::string> account;
  std::optional<std::string> user;
  std::optional<std::string> author;
  std::optional<std::string> before;
  std::optional<std::string> after;
  std::int64_t limit = search::kDefaultLimit;
  std::int64_t wait_ms = kDefaultIndexWaitMs;
};

}  // namespace

Command search_command() {
  Command command =
      make_command<SearchOptions>("search", "Find messages by their words, newest first");
  command.takes_dashed_words = true;
  return command;
}

}  // namespace levee::cli
