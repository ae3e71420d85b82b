#include "migration/repair/journal.h"

#include "base/random.h"
#include "base/run_bounded.h"

namespace levee::migration {

using messages::Note;

namespace {

constexpr std::size_t kNotesAtOnce = 500;
constexpr std::size_t kSettledAtOnce = 16;

std::string shelf_name(const Journal::Place& place) {
  return fmt::format("{}{}", kShelfPrefixes.at(std::to_underlying(place.shelf)), place.migration);
}

Result<v1::Footprints> parse_note(const Note& note) {
  v1::Footprints footprints;
  if (!footprints.ParseFromString(note.bytes)) {
    return fail(Code::kFailedPrecondition, "the migration's note {} is damaged", note.key);
  }
  return footprints;
}

Task<Result<>> settle_note(const Note& note, const Journal::Settle& settle,
                           std::vector<Note>& erasures) {
  const v1::Footprints footprints = LEVEE_CO_TRY(parse_note(note));

  bool is_settled = true;
  for (const v1::Footprint& footprint : footprints.channels()) {
    is_settled = LEVEE_CO_TRY(co_await settle(footprint)) && is_settled;
  }
  if (is_settled) {
    erasures.push_back({.key = note.key});
  }
  co_return Result<>();
}

}  // namespace

Journal::Journal(Clock& clock) : clock_(clock), instance_(random_number()) {}

Time Journal::next_stamp() {
  const std::scoped_lock lock(mutex_);
  last_stamp_ = std::max(last_stamp_ + Duration(1), clock_.now());
  return last_stamp_;
}

Task<Result<>> Journal::keep(Place place, std::span<const Note> notes) {
  const std::string shelf = shelf_name(place);
  co_return co_await place.store.keep_notes(shelf, notes, next_stamp());
}

Task<Result<std::size_t>> Journal::note_intent(const Route& route,
                                               const v1::Footprints& footprints) {
  std::size_t slot = 0;
  {
    const std::scoped_lock lock(mutex_);
    if (free_slots_.empty()) {
      free_slots_.push_back(slots_++);
    }
    slot = free_slots_.back();
    free_slots_.pop_back();
  }

  const Note note{fmt::format("{:x}-{}", instance_, slot), footprints.SerializeAsString()};
  if (const Result<> kept =
          co_await keep({*route.truth, route.record.id(), Shelf::kIntents}, {&note, 1});
      !kept) {
    free_slot(slot);
    co_return fail(Code::kUnavailable, "{}", kept.error().message);
  }
  co_return slot;
}

void Journal::free_slot(std::size_t slot) {
  const std::scoped_lock lock(mutex_);
  free_slots_.push_back(slot);
}

Task<Result<>> Journal::note_missed(const Route& route, const v1::Footprints& footprints) {
  const Note note{fmt::format("{:x}-{}", instance_, missed_++), footprints.SerializeAsString()};
  co_return co_await keep({*route.truth, route.record.id(), Shelf::kMissed}, {&note, 1});
}

Task<Result<>> Journal::note_mismatch(const Route& route, const v1::Footprint& footprint) {
  std::vector<Note> notes;
  const auto add = [&](const std::string& name, const v1::Footprint& part) {
    v1::Footprints one;
    *one.add_channels() = part;
    notes.push_back({fmt::format("{} {}", footprint.channel(), name), one.SerializeAsString()});
  };

  v1::Footprint row;
  row.set_channel(footprint.channel());
  for (const std::int64_t id : footprint.ids()) {
    row.clear_ids();
    row.add_ids(id);
    add(std::to_string(id), row);
  }

  v1::Footprint rest = footprint;
  rest.clear_ids();
  if (notes.empty() || !rest.change_versions().empty() || !rest.nonces().empty()) {
    add(fmt::format("#{:x}", std::hash<std::string>{}(rest.SerializeAsString())), rest);
  }
  co_return co_await keep({*route.truth, route.record.id(), Shelf::kMismatches}, notes);
}

Task<Result<>> Journal::work_through(Place place, Settle settle, std::stop_token stop) {
  const std::string shelf = shelf_name(place);

  for (std::string after; !stop.stop_requested();) {
    const auto notes = LEVEE_CO_TRY(co_await place.store.read_notes(shelf, after, kNotesAtOnce));

    std::vector<Note> erasures;
    std::vector<Task<Result<>>> tasks;
    tasks.reserve(notes.size());
    for (const Note& note : notes) {
      tasks.push_back(settle_note(note, settle, erasures));
    }
    const Result<> settled = co_await side_by_side(std::move(tasks), kSettledAtOnce);

    if (!erasures.empty()) {
      LEVEE_CO_TRY(co_await keep(place, erasures));
    }
    if (!settled || notes.size() < kNotesAtOnce) {
      co_return settled;
    }
    after = notes.back().key;
  }
  co_return fail(Code::kUnavailable, "the server is stopping");
}

Task<Result<std::vector<v1::Footprints>>> Journal::list(Place place) {
  const std::string shelf = shelf_name(place);
  const auto notes = LEVEE_CO_TRY(co_await place.store.read_notes(shelf, "", kMaxCounted));

  std::vector<v1::Footprints> entries;
  entries.reserve(notes.size());
  for (const Note& note : notes) {
    entries.push_back(LEVEE_CO_TRY(parse_note(note)));
  }
  co_return entries;
}

}  // namespace levee::migration
