#include "search/indexer/catch_up.h"

#include <algorithm>

namespace levee::search {
namespace {

constexpr std::size_t kRowsPerScan = 2000;
constexpr std::size_t kBytesPerRead = 512 << 10;

}  // namespace

CatchUp::CatchUp(std::string channel, const Checkpoint& checkpoint)
    : channel_(std::move(channel)), checkpoint_(checkpoint) {}

CatchUp::CatchUp(std::string channel, std::uint64_t lineage, Leftovers leftovers)
    : channel_(std::move(channel)), checkpoint_{.lineage = lineage}, leftovers_(leftovers) {
  start_over();
}

void CatchUp::start_over() {
  checkpoint_.unscanned = IdRange();
  is_starting_over_ = true;
}

void CatchUp::rewind(messages::Version after) {
  checkpoint_.through = std::min(checkpoint_.through, after);
  leftovers_ = Leftovers::kPossible;
  is_following_ = true;
}

Task<Result<Draft>> CatchUp::step(messages::Service& messages, std::stop_token stop) {
  if (!is_starting_over_) {
    co_return co_await (is_following_ ? follow(messages, std::move(stop)) : scan(messages));
  }

  // The position is taken first, so the feed has whatever changes after the scan has read it.
  const messages::Feed now = LEVEE_CO_TRY(co_await messages.changes(channel_, {}, std::move(stop)));
  checkpoint_.through = now.cursor;
  Draft draft = LEVEE_CO_TRY(co_await scan(messages));
  is_starting_over_ = false;
  is_following_ = false;

  // A channel without messages may have been erased, so the index must not name it.
  if (is_done() && draft.texts.empty()) {
    draft.update.checkpoint = draft.update.replaced ? std::optional(std::string()) : std::nullopt;
  }
  co_return draft;
}

Task<Result<Draft>> CatchUp::follow(messages::Service& messages, std::stop_token stop) {
  const messages::FeedQuery query{.after = messages::Cursor::at(checkpoint_.through),
                                  .limit = messages::kMaxFeedLimit,
                                  .max_bytes = kBytesPerRead,
                                  .with_imports = true};
  messages::Feed feed = LEVEE_CO_TRY(co_await messages.changes(channel_, query, std::move(stop)));
  if (feed.resync) {
    start_over();
    co_return Draft();
  }

  const Checkpoint before = checkpoint_;
  checkpoint_.through = feed.cursor;
  is_following_ = !feed.caught_up;
  for (const messages::ChangeRecord& record : feed.imports) {
    const IdRange range = checkpoint_.unscanned.value_or(IdRange{record.id, record.id});
    checkpoint_.unscanned = {std::min(range.oldest, record.id), std::max(range.newest, record.id)};
  }

  Draft draft = draft_of(channel_, std::move(feed.changes));
  if (checkpoint_ != before) {
    draft.update.checkpoint = encode_checkpoint(checkpoint_);
  }
  co_return draft;
}

Task<Result<Draft>> CatchUp::scan(messages::Service& messages) {
  const IdRange range = *checkpoint_.unscanned;
  const messages::RowQuery query{.oldest = range.oldest,
                                 .newest = range.newest,
                                 .limit = kRowsPerScan,
                                 .max_bytes = kBytesPerRead};
  messages::RowSlice slice = LEVEE_CO_TRY(co_await messages.read(channel_, query));

  const messages::MessageId reached = slice.stopped_at.value_or(range.oldest);
  checkpoint_.unscanned.reset();
  if (reached > range.oldest) {
    checkpoint_.unscanned = {range.oldest, predecessor(reached)};
  }

  Draft draft{.update = {.channel = channel_, .checkpoint = encode_checkpoint(checkpoint_)}};
  if (leftovers_ == Leftovers::kPossible) {
    draft.update.replaced = {reached, range.newest};
  }
  draft.texts.reserve(slice.rows.size());
  for (messages::Row& row : slice.rows) {
    draft.add(std::move(row.message));
  }
  co_return draft;
}

}  // namespace levee::search
