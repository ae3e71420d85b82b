#include "server/erasure_node.h"

#include <thread>

#include <spdlog/spdlog.h>

#include "erasure/upkeep.h"
#include "maintenance/erasure_ledger.h"
#include "wire/erasure_types.h"

namespace levee::server {
namespace {

constexpr auto kPendingScrubPollInterval = std::chrono::milliseconds(20);

}  // namespace

ErasureNode::ErasureNode(const Parts& parts, std::optional<Duration> scrub_within)
    : parts_(parts),
      scrub_within_(scrub_within),
      scrubber_(parts.opener, parts.context.clock, parts.context.metrics, scrub_within),
      deployment_({parts.context.dispatcher, parts.migrator, parts.ring, parts.messages, scrubber_,
                   parts.indexer},
                  scope_.token()),
      eraser_({parts.messages, deployment_, parts.context.clock}, home(), parts.context.metrics),
      handlers_(parts.context.dispatcher, eraser_, parts.messages, parts.jobs.service(),
                std::bind_front(&maintenance::FileScrubber::scrub_for, &scrubber_)) {}

Result<> ErasureNode::start() {
  scope_.spawn(home(), eraser_.run(scope_.token()));

  const Pending pending = LEVEE_TRY(maintenance::pending_erasures(parts_.opener));
  if (pending.empty()) {
    return {};
  }

  spdlog::info("applying the erasures since the restored backup: {}", pending.size());
  const Result<> applied = parts_.migrator.store().is_shared() ? apply_to_own_queue(pending)
                                                               : apply_to_all_stores(pending);
  if (!applied) {
    return fail(applied.error().code, "an erasure since the restored backup can't be applied: {}",
                applied.error().message);
  }
  return maintenance::clear_pending_erasures(parts_.opener);
}

void ErasureNode::start_upkeep() {
  const erasure::UpkeepContext context{.messages = parts_.messages,
                                       .deployment = deployment_,
                                       .clock = parts_.context.clock,
                                       .scrub_within = scrub_within_.value()};
  scope_.spawn(home(), erasure::keep_removing_dead_records(context, scope_.token()));
}

// A shared queue is in no backup, and what it has under an erased account's name is new.
Result<> ErasureNode::apply_to_all_stores(const Pending& pending) {
  std::vector<messages::Erasure> erasures;
  erasures.reserve(pending.size());
  for (const v1::RecordedErasure& recorded : pending) {
    erasures.push_back(LEVEE_TRY(wire::to_erasure(recorded.erasure(), recorded.cutoff())));
  }

  using enum erasure::Eraser::Queue;
  const auto queue = parts_.jobs.is_shared() ? kUntouched : kRestored;
  return block_on(home(), eraser_.apply_after_restore(std::move(erasures), queue));
}

// A shared message store is in no backup either, and has had these erasures already.
Result<> ErasureNode::apply_to_own_queue(const Pending& pending) {
  for (const v1::RecordedErasure& recorded : pending) {
    bool has_jobs = wire::erases_jobs(recorded.erasure()) && !parts_.jobs.is_shared();
    while (has_jobs) {
      auto step = parts_.jobs.service().erase_account(recorded.erasure().account());
      has_jobs = !LEVEE_TRY(block_on(home(), std::move(step))).is_last;
    }

    v1::ScrubFilesRequest request;
    *request.mutable_erasure() = recorded.erasure();
    request.set_cutoff(recorded.cutoff());
    while (!LEVEE_TRY(scrubber_.scrub_for(request)).is_last()) {
      std::this_thread::sleep_for(kPendingScrubPollInterval);
    }
  }
  return {};
}

}  // namespace levee::server
