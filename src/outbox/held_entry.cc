#include "outbox/held_entry.h"

#include "outbox/jobs.h"

namespace levee::outbox {
namespace {

// The structs of a job and of its entry, and their places in the backlog.
constexpr std::size_t kFixedHeldBytes = 640;

queue::JobMessage message_of(std::string_view channel, const messages::OutboxEntry& entry) {
  queue::JobMessage message{.channel = std::string(channel),
                            .is_deletion = entry.is_deletion,
                            .version = number(entry.version)};
  std::ranges::transform(entry.ids, std::back_inserter(message.ids), messages::number);
  return message;
}

Failure damaged_entry(std::string_view channel, messages::Version version, std::string_view why) {
  return invalid("entry {} in the outbox of channel {} is damaged, and stays there: {}",
                 number(version), quote(channel), why);
}

}  // namespace

// The jobs keep their IDs, which came from their places in the whole entry.
messages::OutboxEntry HeldEntry::remainder() const {
  std::vector<queue::NewJob> left;
  for (const JobPtr& job : jobs) {
    if (job) {
      left.emplace_back(*job).message.reset();
    }
  }

  messages::OutboxEntry entry = stored;
  entry.jobs = encode_jobs(left);
  return entry;
}

Result<EntryPtr> unpack(std::string_view channel, messages::OutboxEntry entry) {
  std::optional<std::vector<queue::NewJob>> jobs = decode_jobs(std::exchange(entry.jobs, {}));
  if (!jobs || jobs->empty() || jobs->size() > kMaxJobs) {
    return damaged_entry(channel, entry.version, "its jobs can't be read");
  }

  const queue::JobMessage message = message_of(channel, entry);
  auto held = std::make_shared<HeldEntry>(std::string(channel), std::move(entry));
  held->jobs.reserve(jobs->size());

  for (queue::NewJob& job : *jobs) {
    job.message = message;

    // The queue would refuse every batch that held an invalid job.
    if (const Result<> checked = check(job); !checked) {
      return damaged_entry(channel, held->stored.version, checked.error().message);
    }

    if (job.id.empty()) {
      job.id = message.job_id_prefix() + std::to_string(held->jobs.size());
    }
    if (!job.run_at && job.delay > Duration(0)) {
      job.run_at = time_of(held->stored.version) + std::exchange(job.delay, Duration(0));
    }
    held->jobs.push_back(std::make_shared<const queue::NewJob>(std::move(job)));
  }
  return held;
}

std::size_t held_bytes(const queue::NewJob& job) {
  const queue::FunctionPath& path = job.path;
  return kFixedHeldBytes + path.account.size() + path.environment.size() + path.function.size() +
         job.key.size() + job.id.size() + job.variable_bytes();
}

}  // namespace levee::outbox
