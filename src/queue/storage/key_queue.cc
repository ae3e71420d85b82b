#include "queue/storage/key_queue.h"

#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// Each priority has two lanes. The first holds the keyed jobs that have been started before.
constexpr int kLanesPerPriority = 2;

bool holds_started_jobs(const BundlePosition& position) {
  return position.lane % kLanesPerPriority == 0;
}

// Arrival numbers come in blocks of kBundleSize, and a bundle is stored under the last number of
// its block. A job that is put back is stored alone under its own number, so it goes ahead of the
// jobs that it was bundled with.
BundlePosition position_of(const JobRecord& job) {
  const bool in_started_lane = job.has_started && !job.key.empty();
  const auto lane = (kMaxPriority - job.priority) * kLanesPerPriority + (in_started_lane ? 0 : 1);
  const std::int64_t last_of_block = job.arrival - job.arrival % kBundleSize + kBundleSize - 1;
  return {static_cast<std::uint8_t>(lane), job.due, job.has_started ? job.arrival : last_of_block};
}

bool starts_before(const BundlePosition& left, const BundlePosition& right) {
  return std::tuple(left.lane / kLanesPerPriority, left.due, left.sequence) <
         std::tuple(right.lane / kLanesPerPriority, right.due, right.sequence);
}

}  // namespace

KeyQueue::KeyQueue(kv::Transaction& transaction, std::string bundle_prefix, KeyQueueRecord& record,
                   bool is_strict)
    : transaction_(transaction),
      prefix_(std::move(bundle_prefix)),
      record_(record),
      is_strict_(is_strict),
      bundles_(transaction) {}

Time KeyQueue::due_at() const {
  Time due = kNever;
  for (const BundlePosition& head : record_.heads) {
    if (may_start(head)) {
      due = std::min(due, head.due);
    }
  }
  return due;
}

void KeyQueue::append(JobRecord& job, std::int64_t& bundles_opened) {
  const BundlePosition wanted = position_of(job);
  const bool fits_tail = tail_ && tail_->size < kBundleSize &&
                         tail_->position.lane == wanted.lane && tail_->position.due == wanted.due;

  if (fits_tail) {
    job.arrival = tail_->position.sequence + 1 - kBundleSize + tail_->size;
  } else {
    job.arrival = bundles_opened++ * kBundleSize;
    tail_ = Tail{position_of(job)};
    note_bundle(tail_->position);
  }

  ++tail_->size;
  bundles_.create(keys::bundle(prefix_, tail_->position))
      .push_back({job.name.id, reply_bytes(job)});
}

void KeyQueue::put_back(const JobRecord& job) {
  const BundlePosition position = position_of(job);
  bundles_.open(keys::bundle(prefix_, position)).push_back({job.name.id, reply_bytes(job)});
  note_bundle(position);
}

void KeyQueue::restore(const JobRecord& job) {
  const BundlePosition position = position_of(job);
  Bundle& bundle = bundles_.open(keys::bundle(prefix_, position));

  const auto arrival_of = [&](const QueuedJobRef& ref) {
    return load_listed_job(transaction_, {job.name.account, ref.id}).arrival;
  };

  // Jobs are restored by ID, which is their order if Levee made the IDs.
  const bool is_last = bundle.empty() || arrival_of(bundle.back()) < job.arrival;
  const auto insert_at =
      is_last ? bundle.end() : std::ranges::upper_bound(bundle, job.arrival, {}, arrival_of);
  bundle.insert(insert_at, {job.name.id, reply_bytes(job)});
  note_bundle(position);
}

void KeyQueue::remove(const JobRecord& job) {
  const BundlePosition position = position_of(job);
  Bundle& bundle = bundles_.open(keys::bundle(prefix_, position));

  if (std::erase_if(bundle, [&](const QueuedJobRef& ref) { return ref.id == job.name.id; }) == 0) {
    throw kv::Damage(keys::bundle(prefix_, position), "a waiting job is missing from its bundle");
  }
  if (bundle.empty()) {
    note_emptied(position);
  }
}

QueuedJobRef KeyQueue::pop(Time now) {
  std::optional<BundlePosition> first;
  for (const BundlePosition& head : record_.heads) {
    if (head.due <= now && may_start(head) && (!first || starts_before(head, *first))) {
      first = head;
    }
  }
  LEVEE_CHECK(first.has_value());

  Bundle& bundle = bundles_.open(keys::bundle(prefix_, *first));
  if (bundle.empty()) {
    throw kv::Damage(keys::bundle(prefix_, *first), "the first bundle of a key's queue is missing");
  }

  QueuedJobRef ref = std::move(bundle.front());
  bundle.erase(bundle.begin());
  if (bundle.empty()) {
    note_emptied(*first);
  }
  return ref;
}

bool KeyQueue::may_start(const BundlePosition& head) const {
  return !is_strict_ || holds_started_jobs(head) ||
         std::ranges::none_of(record_.heads, holds_started_jobs);
}

void KeyQueue::note_bundle(const BundlePosition& position) {
  const auto head =
      std::ranges::lower_bound(record_.heads, position.lane, {}, &BundlePosition::lane);
  if (head == record_.heads.end() || head->lane != position.lane) {
    record_.heads.insert(head, position);
  } else {
    *head = std::min(*head, position);
  }
}

void KeyQueue::note_emptied(const BundlePosition& position) {
  // Saving empties the cache, which holds the tail.
  bundles_.save();
  tail_.reset();

  const auto head = std::ranges::find(record_.heads, position);
  if (head == record_.heads.end()) {
    return;
  }

  const kv::KeyRange rest_of_lane{kv::key_after(keys::bundle(prefix_, position)),
                                  keys::lane(prefix_, position.lane + 1)};
  const std::vector<kv::KeyValue> next =
      transaction_.scan(rest_of_lane, 1, kv::Isolation::kSerializable);
  if (next.empty()) {
    record_.heads.erase(head);
  } else {
    *head = keys::position_of(next.front().key);
  }
}

}  // namespace levee::queue
