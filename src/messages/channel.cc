#include "messages/channel.h"

#include "base/text.h"

namespace levee::messages {

Task<Result<std::vector<WriteResult>>> Channel::write(std::vector<Write> writes) {
  const bool is_leader = next_group_ == nullptr;
  if (is_leader) {
    next_group_ = std::make_shared<WriteGroup>();
  } else if (next_group_->writes.size() + writes.size() > kMaxWaitingWrites) {
    co_return overloaded("writes");
  }

  const std::shared_ptr<WriteGroup> group = next_group_;
  const std::size_t offset = group->writes.size();
  std::ranges::move(writes, std::back_inserter(group->writes));

  if (is_leader) {
    co_await commit_group(*group);
  } else {
    co_await group->done.wait();
  }

  if (!*group->results) {
    co_return Failure(group->results->error());
  }
  const auto own = std::make_move_iterator(group->results->value().begin() + offset);
  co_return std::vector<WriteResult>(own, own + writes.size());
}

Task<> Channel::commit_group(WriteGroup& group) {
  const Semaphore::Permit turn = co_await turn_.acquire();
  next_group_ = nullptr;

  group.results = co_await commit(group.writes);
  end_turn();
  group.done.notify_all();
}

Task<Result<std::vector<WriteResult>>> Channel::commit(std::span<Write> writes) {
  WritePermitPtr permit = LEVEE_CO_TRY(co_await context_.writer.begin(name_));
  const VersionSource versions{
      .sequence = context_.sequence,
      .node_id = permit ? permit->node_id : context_.node_id,
      .floor = LEVEE_CO_TRY(co_await context_.high_water_cache.floor_of(name_)),
  };

  WritePlan plan = LEVEE_CO_TRY(co_await plan_writes(context_.store, name_, versions, writes));
  LEVEE_CO_TRY(co_await context_.writer.apply(std::move(permit), std::move(plan.writes)));
  co_return std::move(plan.results);
}

Task<Result<std::vector<ImportResult>>> Channel::import(std::vector<Import> imports) {
  const Semaphore::Permit turn = co_await turn_.acquire();
  WritePermitPtr permit = LEVEE_CO_TRY(co_await context_.writer.begin(name_));

  ImportPlan plan =
      LEVEE_CO_TRY(co_await plan_import(context_.store, context_.clock.now(), name_, imports));
  const Result<> applied =
      co_await context_.writer.apply(std::move(permit), std::move(plan.writes));
  context_.high_water_cache.forget(name_);
  end_turn();

  LEVEE_CO_TRY(applied);
  co_return std::move(plan.results);
}

Task<Result<>> Channel::resolve_in_doubt_write() {
  const Semaphore::Permit turn = co_await turn_.acquire();
  LEVEE_CO_TRY(co_await context_.writer.begin(name_));
  end_turn();
  co_return Result<>();
}

// This is also called after a failure, because the write may have been stored all the same.
void Channel::end_turn() {
  context_.generations.advance(name_);
  ++turns_;
  turn_ended_.notify_all();
}

Task<Result<Semaphore::Permit>> Channel::begin_read() {
  if (read_slots_.waiting() >= kMaxWaitingReads) {
    co_return overloaded("different reads");
  }
  co_return co_await read_slots_.acquire();
}

Task<Result<Version>> Channel::horizon() {
  const Semaphore::Permit turn = co_await turn_.acquire();
  const WritePermitPtr permit = LEVEE_CO_TRY(co_await context_.writer.begin(name_));

  const Version high_water = LEVEE_CO_TRY(co_await context_.store.high_water(name_));
  LEVEE_CO_TRY(co_await context_.writer.confirm(permit, name_));
  co_return high_water;
}

Failure Channel::overloaded(std::string_view what) const {
  return fail(Code::kResourceExhausted, "channel {} has too many {} waiting", quote(name_), what);
}

}  // namespace levee::messages
