#include "search/service.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/offload.h"
#include "search/candidates.h"
#include "search/reach.h"
#include "search/text/terms.h"

namespace levee::search {
namespace {

// Beyond those that would fill the page. They show whether more follows, and stand in for a few
// stale hits without another query.
constexpr std::size_t kSpareHits = 4;

// Bounds the memory that large messages take before they are matched.
constexpr std::size_t kMaxHitsReadTogether = 32;

// The work of matching is counted in passes over a byte. Each phrase takes one pass, and splitting
// the text takes as long as this many.
constexpr std::size_t kPassesToSplit = 16;
constexpr std::size_t kMaxMatchingWork = 256 << 20;

std::vector<IndexQuery> index_queries_for(const Request& request, const Query& query,
                                          std::vector<AccountReach> accounts) {
  IndexQuery common{.query = widen_for_index(query), .ids = request.ids};
  if (!request.author_id.empty()) {
    common.author = messages::digest_of_user(request.author_id);
  }

  std::vector<IndexQuery> queries(accounts.size(), common);
  for (std::size_t index = 0; index < accounts.size(); ++index) {
    queries[index].account = std::move(accounts[index].account);
    queries[index].channels = std::move(accounts[index].channels);
  }
  return queries;
}

// Fills one page of results with those candidates that the store confirms.
class PageFiller {
 public:
  PageFiller(messages::Service& messages, const Request& request, const Query& query)
      : messages_(messages), request_(request), query_(query), position_(request.after) {}

  Task<Result<Results>> fill(Candidates& candidates) {
    bool has_more = true;
    while (has_more && !is_finished()) {
      const std::size_t limit = std::min(likely_needed(), kMaxCandidates - examined()) + kSpareHits;
      const std::vector<Hit> hits = LEVEE_CO_TRY(co_await candidates.fetch(position_, limit));

      std::span rest(hits);
      while (!rest.empty() && !is_finished()) {
        const std::size_t count = std::min({rest.size(), likely_needed(), kMaxHitsReadTogether});
        rest = rest.subspan(LEVEE_CO_TRY(co_await examine(rest.first(count))));
      }
      has_more = !rest.empty() || hits.size() == limit;
    }

    co_return Results{.matches = std::move(matches_),
                      .next = has_more ? std::move(position_) : std::nullopt,
                      .is_indexing = candidates.is_indexing()};
  }

 private:
  std::size_t examined() const { return matches_.size() + rejected_; }

  // It grows with the rejections, so that even a long run of them takes few round trips.
  std::size_t likely_needed() const { return request_.limit - matches_.size() + 2 * rejected_; }

  bool is_finished() const {
    return matches_.size() >= request_.limit || reply_bytes_ >= messages::kMaxReplyBytes ||
           examined() >= kMaxCandidates || work_ >= kMaxMatchingWork;
  }

  // Gives how many hits it got through before the page was finished, which is at least one.
  Task<Result<std::size_t>> examine(std::span<const Hit> hits) {
    auto found = LEVEE_CO_TRY(co_await read_hits(messages_, hits));

    std::size_t count = 0;
    for (; count < hits.size() && !is_finished(); ++count) {
      std::optional<messages::Message>& message = found[count];
      if (message && has_wanted_author(*message) && co_await has_wanted_text(*message)) {
        reply_bytes_ += hits[count].channel.size() + message->size_bytes();
        matches_.push_back({hits[count].channel, std::move(*message)});
      } else {
        ++rejected_;
      }
    }

    position_ = hits[count - 1];
    co_return count;
  }

  bool has_wanted_author(const messages::Message& message) const {
    return request_.author_id.empty() || message.author_id == request_.author_id;
  }

  // A large message is matched off the loop, and a run of smaller ones yields now and then.
  Task<bool> has_wanted_text(const messages::Message& message) {
    const std::size_t phrases = query_.required.size() + query_.excluded.size();
    if (phrases == 0) {
      co_return true;
    }

    if (work_ - work_at_last_yield_ > kMaxBytesOnLoop) {
      work_at_last_yield_ = work_;
      co_await yield();
    }

    const std::size_t work = message.content.size() * (kPassesToSplit + phrases);
    work_ += work;
    co_return co_await offload(work, [&] { return matches(query_, terms_of(message.content)); });
  }

  messages::Service& messages_;
  const Request& request_;
  const Query& query_;

  std::vector<Match> matches_;
  std::optional<Hit> position_;  // The last hit that was examined.
  std::size_t rejected_ = 0;
  std::size_t reply_bytes_ = 0;
  std::size_t work_ = 0;
  std::size_t work_at_last_yield_ = 0;
};

}  // namespace

Task<Result<Results>> Service::search(const Request& request) {
  const Query query = parse_query(request.text);

  // Somebody who searches for "!!!" hasn't asked for every message.
  const bool has_only_punctuation = query == Query() && !is_blank(request.text);
  if (has_only_punctuation || request.ids.oldest > request.ids.newest) {
    co_return Results();
  }

  std::vector<AccountReach> accounts = LEVEE_CO_TRY(
      co_await resolve_reach(messages_, request.channels, request.user, request.account));
  Candidates candidates(index_, index_queries_for(request, query, std::move(accounts)));
  LEVEE_CO_TRY(co_await candidates.cover(coverage_, messages_));

  PageFiller filler(messages_, request, query);
  co_return co_await filler.fill(candidates);
}

}  // namespace levee::search
