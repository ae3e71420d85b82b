#include "search/testing/model.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

#include <fmt/ranges.h>

#include "base/text.h"

namespace levee::search {
namespace {

constexpr int kModelSeeds = 2;
constexpr int kModelSteps = 150;

constexpr std::array kModelAccounts = {"acme", "bolt", "default"};
constexpr std::array kModelChannels = {"acme/a", "acme/b", "acme/c", "bolt/a", "bolt/b", "lobby"};
constexpr std::array kModelAuthors = {"ann", "bob", "cy"};
constexpr std::array kModelWords = {"red", "green", "grey", "blue", "black", "bird"};

struct ModelMessage {
  std::string author;
  std::string content;
};

// The messages that exist, in the order of results.
using ModelHistory = std::map<Hit, ModelMessage, decltype(&comes_before)>;

// A request, and its text as substrings of a content that has a space at each end.
struct ModelSearch {
  bool finds(const Hit& hit, const ModelMessage& message) const {
    const std::string padded = " " + message.content + " ";
    const auto is_there = [&](const std::string& part) { return padded.contains(part); };
    const bool is_in_scope = request.channels.empty()
                                 ? account_of(hit.channel) == request.account
                                 : std::ranges::count(request.channels, hit.channel) > 0;

    return is_in_scope && hit.id >= request.ids.oldest && hit.id <= request.ids.newest &&
           (request.author_id.empty() || request.author_id == message.author) &&
           std::ranges::all_of(required, is_there) && std::ranges::none_of(excluded, is_there);
  }

  Request request;
  std::vector<std::string> required;
  std::vector<std::string> excluded;
};

// Does one random thing at a time to a node and to the plain history.
class ModelDriver {
 public:
  ModelDriver(IndexSite& site, int seed) : site_(site), node_(site), random_(seed) { restart(); }

  void step() {
    using Action = void (ModelDriver::*)();
    static constexpr std::array<std::pair<int, Action>, 12> kWeighted = {{
        {30, &ModelDriver::send},
        {12, &ModelDriver::edit},
        {8, &ModelDriver::remove},
        {2, &ModelDriver::purge},
        {7, &ModelDriver::import},
        {3, &ModelDriver::flood},
        {3, &ModelDriver::erase},
        {3, &ModelDriver::crash},
        {2, &ModelDriver::cut_off_index},
        {3, &ModelDriver::let_time_pass},
        {23, &ModelDriver::search_at_once},
        {4, &ModelDriver::compare},
    }};

    auto roll = static_cast<int>(below(100));
    for (const auto& [weight, action] : kWeighted) {
      if (roll -= weight; roll < 0) {
        return (this->*action)();
      }
    }
  }

  // Once settled, the index holds just what exists, and each search equals the scan.
  void compare() {
    for (const std::string account : kModelAccounts) {
      const std::vector<Hit> expected = scan({.request = {.account = account}});
      if (!expected.empty()) {
        node_.settle(account);
        EXPECT_EQ(node_.hits(account), expected) << "the documents of " << account;
      }
    }

    for (int round = 0; round < 4; ++round) {
      const ModelSearch search = any_search();
      std::optional<std::vector<Hit>> found;
      node_.wait_until(
          [&] { return (found = read_all_pages(search)).has_value() || scan(search).empty(); });
      EXPECT_EQ(found.value_or(std::vector<Hit>()), scan(search)) << search.request.text;
    }
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  template <class Names>
  std::string any_of(const Names& names) {
    return names[below(names.size())];
  }

  std::string any_content() {
    std::vector<std::string> words(1 + below(4));
    std::ranges::generate(words, [this] { return any_of(kModelWords); });
    return fmt::format("{}", fmt::join(words, " "));
  }

  Hit any_message() {
    if (history_.empty()) {
      send();
    }
    return std::next(history_.begin(), below(history_.size()))->first;
  }

  ModelSearch any_search() {
    ModelSearch search{.request = {.limit = 1 + below(20)}};
    Request& request = search.request;

    for (std::size_t left = 1 + below(2); left > 0; --left) {
      const std::string word = any_of(kModelWords);
      const std::string phrase = word + " " + any_of(kModelWords);
      const std::string prefix = word.substr(0, 2);

      // Each form as it is typed, and as it is found.
      const std::array<std::pair<std::string, std::string>, 4> forms = {{
          {word, " " + word + " "},
          {'"' + phrase + '"', " " + phrase + " "},
          {prefix + "*", " " + prefix},
          {"-" + word, " " + word + " "},
      }};
      const auto& [typed, part] = forms[below(forms.size())];
      request.text += typed + " ";
      (typed.starts_with('-') ? search.excluded : search.required).push_back(part);
    }

    if (below(2) == 0) {
      request.account = any_of(kModelAccounts);
    } else {
      std::ranges::sample(kModelChannels, std::back_inserter(request.channels), 1 + below(3),
                          random_);
    }
    if (below(4) == 0) {
      request.author_id = any_of(kModelAuthors);
    }
    if (below(4) == 0 && !history_.empty()) {
      (below(2) == 0 ? request.ids.oldest : request.ids.newest) = any_message().id;
    }
    return search;
  }

  std::vector<Hit> scan(const ModelSearch& search) const {
    std::vector<Hit> hits;
    for (const auto& [hit, message] : history_) {
      if (search.finds(hit, message)) {
        hits.push_back(hit);
      }
    }
    return hits;
  }

  // Checks that nothing in the pages is wrong. Gives nothing if any of them may lack something.
  std::optional<std::vector<Hit>> read_all_pages(const ModelSearch& search) {
    Request request = search.request;
    std::vector<Hit> hits;
    bool is_indexing = false;
    do {
      const Results page = must(node_.run(node_.search().search(request)));
      EXPECT_LE(page.matches.size(), request.limit);
      for (const auto& [channel, message] : page.matches) {
        const Hit hit{channel, message.id};
        const auto known = history_.find(hit);
        EXPECT_TRUE(known != history_.end() && known->second.content == message.content &&
                    search.finds(hit, known->second))
            << request.text << "found " << message.content;
        EXPECT_TRUE(hits.empty() || comes_before(hits.back(), hit));
        hits.push_back(hit);
      }
      is_indexing = is_indexing || page.is_indexing;
      request.after = page.next;
    } while (request.after);
    return is_indexing ? std::nullopt : std::optional(hits);
  }

  void search_at_once() { read_all_pages(any_search()); }

  void write(const std::string& channel, messages::Write change) {
    must(node_.run(node_.messages().write(channel, std::move(change))));
  }

  void send() {
    const std::string channel = any_of(kModelChannels);
    const ModelMessage message{any_of(kModelAuthors), any_content()};
    history_[{channel, node_.send(channel, message.content, message.author)}] = message;
  }

  void edit() {
    const Hit hit = any_message();
    const std::string content = any_content();
    write(hit.channel, messages::Edit{.id = hit.id, .content = content});
    history_.at(hit).content = content;
  }

  void remove() {
    const Hit hit = any_message();
    write(hit.channel, messages::Delete{.ids = {hit.id}});
    history_.erase(hit);
  }

  void purge() {
    const Hit last = any_message();
    write(last.channel, messages::Purge{successor(last.id)});
    std::erase_if(history_, [&](const auto& entry) {
      return entry.first.channel == last.channel && entry.first.id <= last.id;
    });
  }

  // One turn that is larger than the small buffer, and that deletes one of the channel's messages.
  void flood() {
    const Hit deleted = any_message();
    constexpr int kSends = 12;
    std::vector<messages::Write> writes;
    writes.reserve(kSends + 1);
    for (int index = 0; index < kSends; ++index) {
      writes.emplace_back(
          messages::Send{.message = {.author_id = "ann", .content = any_content()}});
    }
    writes.emplace_back(messages::Delete{.ids = {deleted.id}});

    auto results = must(node_.run(node_.messages().write(deleted.channel, std::move(writes))));
    results.pop_back();
    for (const messages::WriteResult& result : results) {
      history_[{deleted.channel, must(result).id}] = {result->author_id, result->content};
    }
    history_.erase(deleted);
  }

  // Its times are from minutes to decades ago, and so some IDs are negative. Channels share some.
  void import() {
    static constexpr std::array<Duration, 3> kUnits = {
        std::chrono::minutes(1), std::chrono::days(1), std::chrono::days(400)};
    const Time now = std::chrono::floor<std::chrono::minutes>(node_.clock.now());

    std::vector<messages::Import> lines(1 + below(6));
    for (messages::Import& line : lines) {
      const Duration age = kUnits[below(kUnits.size())] * static_cast<int>(1 + below(20));
      const messages::MessageId id = messages::first_id_at(now - age);
      line = {.message = {id, id, any_of(kModelAuthors), any_content()}, .has_id = true};
    }

    const std::string channel = any_of(kModelChannels);
    const auto results = must(node_.run(node_.messages().import(channel, lines)));
    for (std::size_t index = 0; index < lines.size(); ++index) {
      if (results[index] && results[index]->outcome == messages::ImportOutcome::kAdded) {
        const messages::Message& message = lines[index].message;
        history_[{channel, message.id}] = {message.author_id, message.content};
      }
    }
  }

  // Erases a user, a user within an account, a channel or an account.
  void erase() {
    const std::size_t kind = below(4);
    const std::string user = kind < 2 ? any_of(kModelAuthors) : "";
    const messages::Subject subject{
        .user = user.empty() ? std::nullopt : std::optional(messages::digest_of_user(user)),
        .account = kind == 1 || kind == 3 ? any_of(kModelAccounts) : "",
        .channel = kind == 2 ? any_of(kModelChannels) : ""};
    const auto is_erased = [&](const auto& entry) {
      return subject.reaches(entry.first.channel) && (user.empty() || entry.second.author == user);
    };

    any_message();  // The cutoff is that of a store with a write.
    const messages::Version cutoff = must(node_.run(node_.messages().high_water("")));
    for (const std::string channel : kModelChannels) {
      messages::Erase turn{.cutoff = cutoff, .purges = user.empty()};
      for (const auto& entry : history_) {
        if (!user.empty() && entry.first.channel == channel && is_erased(entry)) {
          turn.ids.push_back(entry.first.id);
        }
      }
      if (subject.reaches(channel)) {
        must(node_.run(node_.messages().erase(channel, std::move(turn))));
      }
    }
    node_.erase_from_index({messages::Version{++erasures_}, subject, cutoff});

    ModelHistory erased(comes_before);
    std::ranges::copy_if(history_, std::inserter(erased, erased.end()), is_erased);
    std::erase_if(history_, is_erased);
    for (const std::string account : kModelAccounts) {
      for (const Hit& hit : node_.hits(account)) {
        EXPECT_FALSE(erased.contains(hit)) << "the index still has a message of " << hit.channel;
      }
    }
  }

  void write_a_few() {
    for (std::size_t left = below(3); left > 0; --left) {
      send();
      edit();
      import();
      remove();
    }
  }

  void crash() {
    node_.crash();
    node_.start_without_indexer();
    write_a_few();
    node_.crash();

    const std::size_t mishap = below(6);
    if (mishap == 0) {
      site_.lose();
    } else if (mishap == 1) {
      ++node_.lineage;
    } else if (mishap == 2) {
      node_.clock.advance(2 * messages::kChangeRetention);
    }
    restart();
  }

  void restart() {
    node_.buffer_bytes = below(2) == 0 ? 2 << 10 : 1 << 20;
    node_.start();
  }

  void cut_off_index() {
    node_.controls.fails_writes = true;
    write_a_few();
    const Time until = node_.clock.now() + std::chrono::milliseconds(500);
    node_.wait_until([&] { return node_.clock.now() >= until; });
    node_.controls.fails_writes = false;
  }

  // Enough for checkpoints to advance, or for the daily verification.
  void let_time_pass() {
    node_.clock.advance(below(4) == 0 ? std::chrono::hours(25) : std::chrono::seconds(61));
  }

  IndexSite& site_;
  ModelNode node_;
  std::mt19937 random_;
  ModelHistory history_{comes_before};
  std::int64_t erasures_ = 0;
};

TEST_P(SearchModel, SearchesEqualAPlainScan) {
  const char* asked = std::getenv("LEVEE_TEST_SEARCH_SEEDS");
  const int seeds = parse_number<int>(asked == nullptr ? "" : asked).value_or(kModelSeeds);

  for (int seed = 1; seed <= seeds && !HasFailure(); ++seed) {
    const std::unique_ptr<IndexSite> site = GetParam()();
    ModelDriver driver(*site, seed);
    for (int step = 0; step <= kModelSteps && !HasFailure(); ++step) {
      SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
      step < kModelSteps ? driver.step() : driver.compare();
    }
  }
}

}  // namespace
}  // namespace levee::search
