#include "cluster/registry.h"

namespace levee::cluster {
namespace {

using messages::InDoubtPeriod;
using messages::Note;

constexpr std::string_view kClaimNamespace = "ring.claims";

// In-doubt periods sort by the end of their watch, and the queue's record after them all. So one
// short read finds whatever is new.
constexpr std::string_view kRecordNamespace = "ring.records";
constexpr std::string_view kQueueKey = "queue";

constexpr std::size_t kNotesPerRead = 1000;
constexpr int kMaxCopiesUnderWay = 4;

std::string period_key_prefix(Time watched_until) {
  return fmt::format("doubt.{:020}", microseconds_of(watched_until));
}

std::string key_of(const InDoubtPeriod& period) {
  return fmt::format("{}.{}", period_key_prefix(period.watched_until), period.node_id);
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
  for (const Note& note : LEVEE_CO_TRY(co_await read_namespace(kClaimNamespace, ""))) {
    claims.push_back(LEVEE_CO_TRY(decode<v1::NodeClaim>(note)));
  }
  co_return claims;
}

Task<Result<Registry::Records>> Registry::read_records(Time since) {
  Records records;
  for (const Note& note :
       LEVEE_CO_TRY(co_await read_namespace(kRecordNamespace, period_key_prefix(since)))) {
    if (note.key == kQueueKey) {
      records.queue = LEVEE_CO_TRY(decode<v1::QueueRecord>(note));
      continue;
    }

    const auto period = LEVEE_CO_TRY(decode<v1::InDoubtPeriodRecord>(note));
    records.in_doubt_periods.push_back({.node_id = period.node_id(),
                                        .from = time_at(period.from()),
                                        .to = time_at(period.to()),
                                        .watched_until = time_at(period.watched_until())});
  }
  co_return records;
}

Task<Result<>> Registry::write(const v1::NodeClaim& claim) {
  return write_note(kClaimNamespace, {key_of(claim), claim.SerializeAsString()},
                    time_at(claim.renewed_at()));
}

Task<Result<>> Registry::write(InDoubtPeriod period) {
  v1::InDoubtPeriodRecord record;
  record.set_node_id(period.node_id);
  record.set_from(microseconds_of(period.from));
  record.set_to(microseconds_of(period.to));
  record.set_watched_until(microseconds_of(period.watched_until));
  return write_note(kRecordNamespace, {key_of(period), record.SerializeAsString()}, period.to);
}

Task<Result<>> Registry::write(const v1::QueueRecord& record) {
  return write_note(kRecordNamespace, {std::string(kQueueKey), record.SerializeAsString()},
                    time_at(record.recorded_at()));
}

Task<Result<>> Registry::erase(const v1::NodeClaim& claim) {
  return write_note(kClaimNamespace, {.key = key_of(claim)}, time_at(claim.renewed_at() + 1));
}

Task<Result<>> Registry::erase(InDoubtPeriod period) {
  return write_note(kRecordNamespace, {.key = key_of(period)}, period.watched_until);
}

Task<Result<SharedStores>> Registry::stores() {
  const SharedStores found = LEVEE_CO_TRY(co_await find_stores_());
  if (!found.primary->is_shared()) {
    co_return fail(Code::kUnavailable, "the messages have moved to an embedded store");
  }
  co_return found;
}

Task<Result<std::vector<Note>>> Registry::read_namespace(std::string_view note_namespace,
                                                         std::string after) {
  messages::MessageStore& store = *LEVEE_CO_TRY(co_await stores()).primary;

  std::vector<Note> notes;
  while (true) {
    std::vector<Note> page =
        LEVEE_CO_TRY(co_await store.read_notes(note_namespace, after, kNotesPerRead));
    std::ranges::move(page, std::back_inserter(notes));
    if (page.size() < kNotesPerRead) {
      co_return notes;
    }
    after = notes.back().key;
  }
}

Task<Result<>> Registry::write_note(std::string_view note_namespace, Note note, Time stamp) {
  const auto [primary, secondary] = LEVEE_CO_TRY(co_await stores());
  if (secondary != nullptr && secondary->is_shared() && copies_under_way_ < kMaxCopiesUnderWay) {
    ++copies_under_way_;
    scope_.spawn(Loop::current(), copy_to(*secondary, note_namespace, note, stamp));
  }

  if (const Result<> kept = co_await primary->write_notes(note_namespace, {&note, 1}, stamp);
      !kept) {
    co_return fail(Code::kUnavailable, "{}", kept.error().message);
  }
  co_return Result<>();
}

// A claim's next renewal makes up for a copy that fails.
Task<> Registry::copy_to(messages::MessageStore& secondary, std::string_view note_namespace,
                         Note note, Time stamp) {
  std::ignore = co_await secondary.write_notes(note_namespace, {&note, 1}, stamp);
  --copies_under_way_;
}

}  // namespace levee::cluster
