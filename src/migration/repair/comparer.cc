#include "migration/repair/comparer.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/run_bounded.h"
#include "migration/repair/side_keys.h"
#include "migration/repair/written_keys.h"

namespace levee::migration {

using messages::MessageId;
using messages::Row;

namespace {

using namespace std::chrono_literals;

constexpr std::array kPausesBeforeChecks = {0ms, 100ms, 400ms, 1500ms};
constexpr std::size_t kChannelsComparedAtOnce = 16;

// Adds the IDs of the rows that are missing or different in `other`. Tombstones between the rows
// can make the range read fail. It then adds all of them, since the later check looks each one up
// by its ID.
Task<> add_differing_rows(Store& other, const std::vector<Row>& rows, v1::WrittenKeys& suspect) {
  std::map<MessageId, const Row*> unseen;
  for (const Row& row : rows) {
    unseen[row.message.id] = &row;
  }

  while (!unseen.empty()) {
    const messages::RowQuery query{.oldest = unseen.begin()->first,
                                   .newest = unseen.rbegin()->first,
                                   .limit = unseen.size(),
                                   .with_markers = true};
    const Result<messages::RowSlice> slice = co_await other.read(suspect.channel(), query);
    if (!slice) {
      break;
    }

    auto theirs = slice->rows.begin();
    const MessageId read_down_to = slice->stopped_at.value_or(messages::kBeforeAll);
    while (!unseen.empty() && unseen.rbegin()->first >= read_down_to) {
      const auto [id, row] = *unseen.rbegin();
      theirs = std::find_if(theirs, slice->rows.end(),
                            [&](const Row& each) { return each.message.id <= id; });

      const bool is_there = theirs != slice->rows.end() && theirs->message.id == id;
      if (!look_the_same(row, is_there ? &*theirs : nullptr)) {
        suspect.add_ids(number(id));
      }
      unseen.erase(id);
    }
  }

  for (const auto& [id, row] : unseen) {
    suspect.add_ids(number(id));
  }
}

// Rows and side records are many, so each kind is first filtered with one read. The other records
// always become suspects, which are checked one by one.
Task<Result<>> add_suspect(Store& other, const messages::ChannelWrites& writes,
                           std::vector<v1::WrittenKeys>& suspects) {
  v1::WrittenKeys suspect = written_keys_of(writes);
  suspect.clear_ids();
  suspect.clear_side_keys();
  co_await add_differing_rows(other, writes.rows, suspect);
  LEVEE_CO_TRY(co_await add_side_suspects(other, writes.side, suspect));

  if (!suspect.ids().empty() || !suspect.side_keys().empty() || !writes.changes.empty() ||
      !writes.nonces.empty() || writes.purge_before) {
    suspects.push_back(std::move(suspect));
  }
  co_return Result<>();
}

}  // namespace

Comparer::Comparer(Journal& journal, const ErasureFilter& erasures, Clock& clock, Metrics& metrics)
    : journal_(journal),
      erasures_(erasures),
      clock_(clock),
      found_(metrics.counter("levee_migration_mismatches_found_total",
                             "Times that a comparison found a lasting difference in a channel.")) {}

Task<Result<>> Comparer::compare_page(const StoreRoute& route, const messages::ScanPage& page,
                                      Store& other) {
  std::vector<v1::WrittenKeys> suspects;
  std::vector<Task<Result<>>> checks;
  checks.reserve(page.writes.size());
  for (const messages::ChannelWrites& writes : page.writes) {
    checks.push_back(add_suspect(other, writes, suspects));
  }

  LEVEE_CO_TRY(co_await run_bounded(std::move(checks), kChannelsComparedAtOnce));
  co_return co_await record_persistent(route, std::move(suspects));
}

Task<Result<>> Comparer::compare_read(const StoreRoute& route, const std::string& channel,
                                      const messages::RowQuery& query,
                                      const messages::RowSlice& answer) {
  const messages::RowSlice secondary_answer =
      LEVEE_CO_TRY(co_await route.secondary->read(channel, query));
  if (secondary_answer.rows == answer.rows) {
    co_return Result<>();
  }

  std::set<MessageId> ids;
  for (const messages::RowSlice* slice : {&answer, &secondary_answer}) {
    for (const Row& row : slice->rows) {
      ids.insert(row.message.id);
    }
  }

  std::vector<v1::WrittenKeys> suspects(1);
  suspects.front().set_channel(channel);
  for (const MessageId id : ids) {
    suspects.front().add_ids(number(id));
  }
  co_return co_await record_persistent(route, std::move(suspects));
}

Task<Result<>> Comparer::record_persistent(const StoreRoute& route,
                                           std::vector<v1::WrittenKeys> suspects) {
  const Time start = clock_.now();
  for (const Duration pause : kPausesBeforeChecks) {
    if (suspects.empty()) {
      break;
    }
    co_await clock_.sleep(pause);

    std::vector<Task<Result<>>> checks;
    for (v1::WrittenKeys& suspect : std::exchange(suspects, {})) {
      checks.push_back(keep_if_different(route, std::move(suspect), start, suspects));
    }
    LEVEE_CO_TRY(co_await run_bounded(std::move(checks), kChannelsComparedAtOnce));
  }

  for (const v1::WrittenKeys& mismatch : suspects) {
    found_.Increment();
    LEVEE_CO_TRY(co_await journal_.record_mismatch(route, mismatch));
  }
  co_return Result<>();
}

Task<Result<>> Comparer::keep_if_different(const StoreRoute& route, v1::WrittenKeys suspect,
                                           Time since, std::vector<v1::WrittenKeys>& different) {
  if (auto part = LEVEE_CO_TRY(co_await difference(*route.primary, *route.secondary, suspect,
                                                   erasures_, since, clock_.now()))) {
    different.push_back(std::move(*part));
  }
  co_return Result<>();
}

}  // namespace levee::migration
