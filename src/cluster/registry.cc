#include "cluster/registry.h"

namespace levee::cluster {
namespace {

using messages::Doubt;
using messages::Note;

constexpr std::string_view kClaimShelf = "ring.claims";

// Doubts sort by the end of their watch, and the queue's record after them all. So one short read
// finds whatever is new.
constexpr std::string_view kRecordShelf = "ring.records";
constexpr std::string_view kQueueKey = "queue";

constexpr std::size_t kNotesPerRead = 1000;
constexpr int kMaxCopiesUnderWay = 4;

std::string doubts_from(Time watched_until) {
  return fmt::format("doubt.{:020}", microseconds_of(watched_until));
}

std::string key_of(const Doubt& doubt) {
  return fmt::format("{}.{}", doubts_from(doubt.watched_until), doubt.node_id);
}

std::string key_of(const v1::NodeClaim& claim) {
  return std::to_string(claim.instance());
}

template <class Record>
Result<Record> decode(const Note& note) {
  Record record;
  if (!record.ParseFromString(note.bytes)) {
    return fail(Code::kUnavailable, "the ring's note {} is damaged", note.key);
  }
  return record;
}

}  // namespace

Task<Result<std::vector<v1::NodeClaim>>> Registry::read_claims() {
  std::vector<v1::NodeClaim> claims;
  for (const Note& note : LEVEE_CO_TRY(co_await read_shelf(kClaimShelf, ""))) {
    claims.push_back(LEVEE_CO_TRY(decode<v1::NodeClaim>(note)));
  }
  co_return claims;
}

Task<Result<Registry::Records>> Registry::read_records(Time since) {
  Records records;
  for (const Note& note : LEVEE_CO_TRY(co_await read_shelf(kRecordShelf, doubts_from(since)))) {
    if (note.key == kQueueKey) {
      records.queue = LEVEE_CO_TRY(decode<v1::QueueRecord>(note));
      continue;
    }

    const auto doubt = LEVEE_CO_TRY(decode<v1::DoubtRecord>(note));
    records.doubts.push_back({.node_id = doubt.node_id(),
                              .from = time_at(doubt.from()),
                              .to = time_at(doubt.to()),
                              .watched_until = time_at(doubt.watched_until())});
  }
  co_return records;
}

Task<Result<>> Registry::write(const v1::NodeClaim& claim) {
  return keep(kClaimShelf, {key_of(claim), claim.SerializeAsString()}, time_at(claim.renewed_at()));
}

Task<Result<>> Registry::write(Doubt doubt) {
  v1::DoubtRecord record;
  record.set_node_id(doubt.node_id);
  record.set_from(microseconds_of(doubt.from));
  record.set_to(microseconds_of(doubt.to));
  record.set_watched_until(microseconds_of(doubt.watched_until));
  return keep(kRecordShelf, {key_of(doubt), record.SerializeAsString()}, doubt.to);
}

Task<Result<>> Registry::write(const v1::QueueRecord& record) {
  return keep(kRecordShelf, {std::string(kQueueKey), record.SerializeAsString()},
              time_at(record.recorded_at()));
}

Task<Result<>> Registry::erase(const v1::NodeClaim& claim) {
  return keep(kClaimShelf, {.key = key_of(claim)}, time_at(claim.renewed_at() + 1));
}

Task<Result<>> Registry::erase(Doubt doubt) {
  return keep(kRecordShelf, {.key = key_of(doubt)}, doubt.watched_until);
}

Task<Result<SharedStores>> Registry::stores() {
  const SharedStores found = LEVEE_CO_TRY(co_await find_stores_());
  if (!found.primary->is_shared()) {
    co_return fail(Code::kUnavailable, "the messages have moved to an embedded store");
  }
  co_return found;
}

Task<Result<std::vector<Note>>> Registry::read_shelf(std::string_view shelf, std::string after) {
  messages::MessageStore& store = *LEVEE_CO_TRY(co_await stores()).primary;

  std::vector<Note> notes;
  while (true) {
    std::vector<Note> page = LEVEE_CO_TRY(co_await store.read_notes(shelf, after, kNotesPerRead));
    std::ranges::move(page, std::back_inserter(notes));
    if (page.size() < kNotesPerRead) {
      co_return notes;
    }
    after = notes.back().key;
  }
}

Task<Result<>> Registry::keep(std::string_view shelf, Note note, Time stamp) {
  const auto [primary, secondary] = LEVEE_CO_TRY(co_await stores());
  if (secondary != nullptr && secondary->is_shared() && copies_under_way_ < kMaxCopiesUnderWay) {
    ++copies_under_way_;
    scope_.spawn(Loop::current(), copy_to(*secondary, shelf, note, stamp));
  }

  if (const Result<> kept = co_await primary->keep_notes(shelf, {&note, 1}, stamp); !kept) {
    co_return fail(Code::kUnavailable, "{}", kept.error().message);
  }
  co_return Result<>();
}

// A claim's next renewal makes up for a copy that fails.
Task<> Registry::copy_to(messages::MessageStore& secondary, std::string_view shelf, Note note,
                         Time stamp) {
  std::ignore = co_await secondary.keep_notes(shelf, {&note, 1}, stamp);
  --copies_under_way_;
}

}  // namespace levee::cluster
