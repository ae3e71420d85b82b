#include "messages/fenced_writer.h"

#include "base/text.h"

namespace levee::messages {
namespace {

// Nonces are written first, in a step of their own. If they are stored while this node owns the
// channel, its next owner finds them and gives a repeated send the same ID. If they aren't, no row
// is written after them.
std::vector<ChannelWrites> steps_of(ChannelWrites writes) {
  std::vector<ChannelWrites> steps;
  if (!writes.nonces.empty()) {
    steps.push_back({.channel = writes.channel, .nonces = std::exchange(writes.nonces, {})});
  }
  steps.push_back(std::move(writes));
  return steps;
}

}  // namespace

Task<Result<WritePermitPtr>> FencedWriter::begin(const std::string& channel) {
  if (in_doubt_.contains(channel)) {
    LEVEE_CO_TRY(co_await resolve(channel));
  }

  if (ownership_ == nullptr || !ownership_->is_shared()) {
    co_return nullptr;
  }
  co_return co_await ownership_->acquire(channel);
}

Task<Result<>> FencedWriter::confirm(const WritePermitPtr& permit, const std::string& channel) {
  if (permit && !LEVEE_CO_TRY(co_await ownership_->has_owned_since(*permit, channel))) {
    co_return fail(Code::kUnavailable, "this node lost channel {} to another", quote(channel));
  }
  co_return Result<>();
}

Task<Result<>> FencedWriter::apply(WritePermitPtr permit, ChannelWrites writes) {
  if (writes.empty()) {
    co_return Result<>();
  }
  if (!permit) {
    Result<> outcome = co_await store_.apply({&writes, 1});
    report(writes, outcome, Attempt::kFirst);
    co_return outcome;
  }

  co_return co_await apply_in_steps(std::move(permit), steps_of(std::move(writes)));
}

Task<Result<>> FencedWriter::apply_in_steps(WritePermitPtr permit, std::vector<ChannelWrites> steps,
                                            Attempt attempt) {
  // The IDs have been drawn by now, so this also proves that this node held the node ID when it
  // drew them.
  const std::string channel = steps.front().channel;
  LEVEE_CO_TRY(co_await confirm(permit, channel));

  InDoubtWrite write{std::move(permit), std::move(steps), attempt};
  Result<> result = co_await apply_and_confirm(write);
  if (write.permit && !result && result.error().code == Code::kUnknown) {
    in_doubt_[channel] = std::move(write);
  }
  co_return result;
}

Task<Result<>> FencedWriter::apply_and_confirm(const InDoubtWrite& write) {
  bool has_written = false;

  for (const ChannelWrites& step : write.steps) {
    Result<> done = co_await store_.apply({&step, 1});
    report(step, done, write.attempt);
    if (done) {
      has_written = true;
      done = co_await confirm(write.permit, step.channel);
    }
    if (!done) {
      co_return has_written ? fail(Code::kUnknown, "{}", done.error().message) : done;
    }
  }
  co_return Result<>();
}

Task<Result<>> FencedWriter::resolve(const std::string& channel) {
  InDoubtWrite& write = in_doubt_.at(channel);

  // Another owner may have answered a repeat of the write, so then it must not be applied again.
  if (!LEVEE_CO_TRY(co_await ownership_->has_owned_since(*write.permit, channel))) {
    ownership_->abandon(std::move(write.permit));
  } else if (const Result<> done = co_await apply_and_confirm(write); !done) {
    co_return fail(Code::kUnavailable, "an earlier write to channel {} hasn't gone through yet: {}",
                   quote(channel), done.error().message);
  }

  in_doubt_.erase(channel);
  co_return Result<>();
}

void FencedWriter::report(const ChannelWrites& writes, const Result<>& outcome,
                          Attempt attempt) const {
  if (observer_ != nullptr && outcome && !writes.side.empty()) {
    for (const MemberState& state : memberships_in(writes)) {
      observer_->on_membership(state);
    }
  }

  if (write_observer_ == nullptr) {
    return;
  }
  if (outcome && attempt == Attempt::kFirst) {
    write_observer_->on_stored(writes);
  } else if (outcome || outcome.error().code == Code::kUnknown) {
    write_observer_->on_doubt(writes);
  }
}

std::vector<std::string> FencedWriter::in_doubt_channels() const {
  std::vector<std::string> channels;
  channels.reserve(in_doubt_.size());
  for (const auto& [channel, write] : in_doubt_) {
    channels.push_back(channel);
  }
  return channels;
}

}  // namespace levee::messages
