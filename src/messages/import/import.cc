#include "messages/import/import.h"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>

namespace levee::messages {
namespace {

// IDs can run a little ahead of the clock. An import that is further ahead would force the IDs of
// new messages ahead too.
constexpr auto kClockTolerance = std::chrono::milliseconds(100);

Fingerprint text_fingerprint(const Message& message) {
  return fingerprint_of({.author_id = message.author_id, .content = message.content});
}

// An export can hold a message's text outside its usual field, and only some imports find it there.
bool lacks_text(const Message& message) {
  return message.content.find_first_not_of(" \t\r\n") == std::string::npos;
}

bool differ_only_in_having_text(const Message& one, const Message& other) {
  return one.author_id == other.author_id && lacks_text(one) != lacks_text(other);
}

// Iterates over a channel's rows and delete markers, oldest first. It reads ahead, and skips what
// isn't asked for.
class StoredRows {
 public:
  StoredRows(LiveStore& store, std::string_view channel, MessageId newest)
      : store_(store), channel_(channel), newest_(newest) {}

  bool has_read(Time time) const { return read_through_ >= last_id_at(time); }

  Task<Result<>> read_through(Time time) {
    while (!has_read(time)) {
      const RowQuery query{
          .oldest = std::max(first_id_at(time), successor(read_through_)),
          .newest = newest_,
          .order = Order::kOldestFirst,
          .limit = kRowsAhead,
          .with_markers = true,
      };
      RowSlice slice = LEVEE_CO_TRY(co_await store_.read(channel_, query));
      std::ranges::move(slice.rows, std::back_inserter(ahead_));
      read_through_ = slice.stopped_at.value_or(newest_);
    }
    co_return Result<>();
  }

  // Each call must be for a later millisecond than the one before, and one that has been read.
  std::vector<Row> take(Time time) {
    const MessageId first = first_id_at(time);
    const MessageId last = last_id_at(time);

    std::vector<Row> rows;
    for (; !ahead_.empty() && ahead_.front().message.id <= last; ahead_.pop_front()) {
      if (ahead_.front().message.id >= first) {
        rows.push_back(std::move(ahead_.front()));
      }
    }
    return rows;
  }

 private:
  static constexpr std::size_t kRowsAhead = 256;

  LiveStore& store_;
  std::string_view channel_;
  MessageId newest_;
  MessageId read_through_ = kBeforeAll;
  std::deque<Row> ahead_;
};

// Decides the imports of one millisecond. Those with an ID must come first, in order of ID.
class MillisecondPlanner {
 public:
  MillisecondPlanner(std::vector<Row> stored, MessageId purged_before, std::vector<Row>& added)
      : stored_(std::move(stored)),
        purged_before_(purged_before),
        added_(added),
        first_added_(added.size()) {
    for (const Row& row : stored_) {
      if (row.deleted && !row.origin) {
        blank_markers_.rows.push_back(&row);
        continue;
      }
      twins_[row.first_fingerprint()].rows.push_back(&row);

      // A file that was written after the edit holds the message as it now is.
      if (row.origin && !row.deleted && fingerprint_of(row.message) != *row.origin) {
        twins_[fingerprint_of(row.message)].rows.push_back(&row);
      }

      if (!row.deleted) {
        text_twins_[text_fingerprint(row.message)].rows.push_back(&row);
      }
      if (row.origin) {
        changed_[*row.origin].push_back(&row);
      }
    }
  }

  // `is_alone` says that this is the millisecond's only import with an ID, or its only one without.
  ImportResult decide(Import& import, bool is_alone) {
    const Row* twin = stored_.empty() ? nullptr : claim_twin(import);
    if (twin == nullptr && is_alone && import.match_by_text) {
      if (const Row* row = other_form_of(import)) {
        return complete(*row, import.message);
      }
    }
    return import.has_id ? decide_by_id(import, twin) : decide_by_content(import.message, twin);
  }

 private:
  // The stored rows that are identical, and how many of them this batch has claimed.
  struct Twins {
    std::vector<const Row*> rows;
    std::size_t claimed = 0;
  };

  const Row* claim_twin(const Import& import) {
    Twins& twins =
        import.match_by_text ? text_twins_of(import) : twins_[import.match_fingerprint()];
    const std::size_t position = import.earlier_twins + twins.claimed;
    if (position >= twins.rows.size()) {
      return nullptr;
    }

    ++twins.claimed;
    return twins.rows[position];
  }

  // A row that was edited or deleted here has lost its first text, but is recognised by its origin.
  Twins& text_twins_of(const Import& import) {
    const Fingerprint text = import.match_fingerprint();
    Twins& twins = text_twins_[text];

    if (const auto changed = changed_.extract(fingerprint_of(import.message))) {
      std::ranges::copy_if(changed.mapped(), std::back_inserter(twins.rows), [&](const Row* row) {
        return row->deleted || text_fingerprint(row->message) != text;
      });
    }
    return twins;
  }

  ImportResult decide_by_id(Import& import, const Row* twin) {
    Message& message = import.message;
    if (message.id < purged_before_) {
      return Imported{ImportOutcome::kDeleted, message.id};
    }

    const Row* existing = find(message.id);
    if (existing == nullptr) {
      const bool came_without_id =
          import.match_by_text && twin != nullptr && was_numbered_here(*twin);
      return came_without_id ? found_as(*twin) : add(message);
    }
    if (existing->deleted) {
      return Imported{ImportOutcome::kDeleted, message.id};
    }
    if (import.match_by_text && differ_only_in_having_text(message, existing->message)) {
      return complete(*existing, message);
    }
    if (import.match_by_text ? says_the_same_or_earlier(message, *existing)
                             : is_same_or_earlier(message, *existing)) {
      return Imported{ImportOutcome::kAlreadyThere, message.id};
    }

    const bool may_be_later = message.version > existing->message.version ||
                              message.edited_at > existing->message.edited_at;
    return fail(Code::kFailedPrecondition, "ID {} belongs to a different message{}, which was kept",
                number(message.id), may_be_later ? " or an earlier version" : "");
  }

  ImportResult decide_by_content(Message& message, const Row* twin) {
    if (twin != nullptr) {
      return found_as(*twin);
    }
    if (message.id < purged_before_) {
      return Imported{ImportOutcome::kDeleted, message.id};
    }

    // An erasure takes the fingerprints of its channels' markers, so any of them may be this
    // line's.
    if (blank_markers_.claimed < blank_markers_.rows.size()) {
      return found_as(*blank_markers_.rows[blank_markers_.claimed++]);
    }

    const Time time = time_of(message.id);
    for (const auto* rows : {&stored_, &std::as_const(added_)}) {
      if (!rows->empty()) {
        message.id = std::max(message.id, successor(rows->back().message.id));
      }
    }
    if (message.id > last_id_at(time)) {
      return fail(Code::kFailedPrecondition, "the channel has no free ID left at {}",
                  format_time(time));
    }

    message.version = message.id;
    return add(message);
  }

  // A source may be exported in two forms: one with IDs and with the text outside the usual field,
  // and one with neither. Where the millisecond holds nothing else, the two are one message.
  const Row* other_form_of(const Import& import) const {
    if (stored_.size() + added_.size() - first_added_ != 1) {
      return nullptr;
    }

    const Row& row = stored_.empty() ? added_.back() : stored_.front();
    const bool row_has_id = stored_.empty() || !was_numbered_here(row);
    const bool is_other_form = row_has_id != import.has_id && lacks_text(row.message) != row_has_id;
    return is_other_form && differ_only_in_having_text(import.message, row.message) ? &row
                                                                                    : nullptr;
  }

  // Gives a row the text that it lacks, unless it was edited here. Its new version is the lowest
  // that replaces the stored one, so that any edit still wins over it.
  Imported complete(const Row& row, Message& message) {
    const MessageId id = row.message.id;
    const bool is_just_added = added_.size() > first_added_ && &row == &added_.back();
    if (!lacks_text(row.message) || row.origin || row.message.version != id) {
      return found_as(row);
    }

    // The row is already in the lists of its parent and of the users whom it mentions.
    if (row.message.reply_to) {
      message.reply_to = row.message.reply_to;
    }
    if (!row.message.mentions.empty()) {
      message.mentions = row.message.mentions;
    }

    message.id = id;
    message.version = is_just_added ? id : successor(id);
    if (is_just_added) {
      added_.back().message = std::move(message);
    } else {
      added_.push_back({.message = std::move(message), .origin = row.first_fingerprint()});
    }
    return {.outcome = ImportOutcome::kAlreadyThere, .id = id, .is_completed = !is_just_added};
  }

  static Imported found_as(const Row& row) {
    return {row.deleted ? ImportOutcome::kDeleted : ImportOutcome::kAlreadyThere, row.message.id};
  }

  // Imports without an ID fill a millisecond from its first, and leave no gaps.
  bool was_numbered_here(const Row& row) const {
    const MessageId first = first_id_at(time_of(row.message.id));
    return number(row.message.id) - number(first) == &row - stored_.data();
  }

  static bool is_same_or_earlier(const Message& message, const Row& row) {
    const Fingerprint fingerprint = fingerprint_of(message);
    if (fingerprint == fingerprint_of(row.message) || fingerprint == row.origin) {
      return true;
    }

    // Only the first version leaves a fingerprint, and only if it was edited here.
    const bool can_tell = row.origin && message.version == message.id;
    return !can_tell && message.version < row.message.version &&
           message.author_id == row.message.author_id;
  }

  static bool says_the_same_or_earlier(const Message& message, const Row& row) {
    return message.author_id == row.message.author_id &&
           (message.content == row.message.content || message.edited_at < row.message.edited_at);
  }

  const Row* find(MessageId id) const {
    if (!added_.empty() && added_.back().message.id == id) {
      return &added_.back();
    }
    const auto row =
        std::ranges::lower_bound(stored_, id, {}, [](const Row& each) { return each.message.id; });
    return row != stored_.end() && row->message.id == id ? &*row : nullptr;
  }

  Imported add(Message& message) {
    added_.emplace_back(std::move(message));
    return {ImportOutcome::kAdded, added_.back().message.id};
  }

  const std::vector<Row> stored_;
  const MessageId purged_before_;
  std::vector<Row>& added_;  // Also holds the rows that are completed with text.
  const std::size_t first_added_;
  std::map<Fingerprint, Twins> twins_;
  std::map<Fingerprint, Twins> text_twins_;
  Twins blank_markers_;                                     // Those without a fingerprint.
  std::map<Fingerprint, std::vector<const Row*>> changed_;  // By origin.
};

}  // namespace

Fingerprint Import::match_fingerprint() const {
  return match_by_text ? text_fingerprint(message) : fingerprint_of(message);
}

Task<Result<ImportPlan>> plan_import(FilteredStore& store, Time now, std::string_view channel,
                                     std::span<Import> imports) {
  std::vector<std::size_t> order(imports.size());
  std::iota(order.begin(), order.end(), 0);
  const auto place_of = [&](std::size_t index) {
    const Import& import = imports[index];
    return std::tuple(time_of(import.message.id), !import.has_id, import.message.id, index);
  };
  if (!std::ranges::is_sorted(order, {}, place_of)) {
    std::ranges::sort(order, {}, place_of);
  }

  const MessageId purged_before = LEVEE_CO_TRY(co_await store.purged_before(channel));
  const PoliciesPtr policies = LEVEE_CO_TRY(co_await store.policies().get());
  const Time latest = order.empty() ? now : time_of(imports[order.back()].message.id);
  StoredRows stored(store, channel, last_id_at(latest));

  std::vector<ImportResult> results(imports.size());
  ChannelWrites writes{.channel = std::string(channel)};
  writes.rows.reserve(imports.size());
  std::optional<Time> time;
  std::optional<MillisecondPlanner> millisecond;

  const auto kind_at = [&](std::size_t position) {
    return std::pair(time_of(imports[order[position]].message.id), imports[order[position]].has_id);
  };

  for (std::size_t position = 0; position < order.size(); ++position) {
    const std::size_t index = order[position];
    const Message& message = imports[index].message;
    const Time newest = std::max(time_of(message.version), message.edited_at.value_or(Time::min()));
    if (newest > now + kClockTolerance) {
      results[index] = invalid("its time, {}, is in the future", format_time(newest));
      continue;
    }
    if (message.id <= policies->latest_cutoff() &&
        message.id <= policies->erased_through(channel, message.author_id)) {
      results[index] = Imported{ImportOutcome::kDeleted, message.id};
      continue;
    }

    if (time != time_of(message.id)) {
      time = time_of(message.id);
      if (!stored.has_read(*time)) {
        LEVEE_CO_TRY(co_await stored.read_through(*time));
      }
      millisecond.emplace(stored.take(*time), purged_before, writes.rows);
    }

    const bool is_alone =
        (position == 0 || kind_at(position - 1) != kind_at(position)) &&
        (position + 1 == order.size() || kind_at(position + 1) != kind_at(position));
    results[index] = millisecond->decide(imports[index], is_alone);
  }

  if (std::ranges::any_of(imports, &Import::dry_run)) {
    writes.rows.clear();
  }
  std::ranges::reverse(writes.rows);  // A store takes them fastest in its own order.
  co_return ImportPlan{std::move(results), std::move(writes)};
}

void record_import(VersionSource& versions, ChannelWrites& writes) {
  MessageId oldest = kAfterAll;
  MessageId newest = kBeforeAll;
  for (const Row& row : writes.rows) {
    oldest = std::min(oldest, row.message.id);
    newest = std::max(newest, row.message.id);
    versions.raise_floor(row.message.version);
  }

  for (const MessageId id : {oldest, newest}) {
    writes.changes.push_back({versions.next(), ChangeRecord::Kind::kImported, id});
  }
}

}  // namespace levee::messages
