#include "messages/channel.h"

#include <numeric>

#include "base/offload.h"
#include "base/text.h"

namespace levee::messages {
namespace {

// What a change costs beside its text, as a number of bytes.
constexpr std::size_t kBytesPerWrite = 256;

std::size_t cost_of(const Write& write) {
  if (const auto* send = std::get_if<Send>(&write)) {
    return send->message.size_bytes();
  }
  if (const auto* edit = std::get_if<Edit>(&write)) {
    return kBytesPerWrite + (edit->content ? edit->content->size() : 0) +
           (edit->metadata ? edit->metadata->size() : 0);
  }
  if (const auto* deletion = std::get_if<Delete>(&write)) {
    return kBytesPerWrite * deletion->ids.size();
  }
  return kBytesPerWrite;
}

// The indexes of the imports that each turn takes, oldest first. The imports of one millisecond are
// matched against each other, so they stay together, and in their order.
std::vector<std::vector<std::size_t>> split_into_turns(std::span<const Import> imports) {
  const auto time_at = [&](std::size_t index) { return time_of(imports[index].message.id); };
  std::vector<std::size_t> order(imports.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return std::pair(time_at(index), index); });

  std::vector<std::vector<std::size_t>> turns;
  std::size_t bytes = 0;
  for (const std::size_t index : order) {
    if (turns.empty() ||
        (bytes >= Channel::kTurnBytes && time_at(index) != time_at(turns.back().back()))) {
      turns.emplace_back();
      bytes = 0;
    }
    turns.back().push_back(index);
    bytes += imports[index].message.size_bytes();
  }
  return turns;
}

Failure not_attempted() {
  return fail(Code::kUnavailable, "an earlier item has failed");
}

}  // namespace

Task<Result<std::vector<WriteResult>>> Channel::write(std::vector<Write> writes) {
  if (waiting_writes_ + writes.size() > kMaxWaitingWrites) {
    co_return overloaded("writes");
  }
  waiting_writes_ += writes.size();

  std::vector<WriteResult> results;
  results.reserve(writes.size());
  Result<> written;
  std::size_t end = 0;
  while (written && end < writes.size()) {
    const std::size_t begin = end;
    std::size_t bytes = 0;
    while (end < writes.size() && bytes < kTurnBytes) {
      bytes += cost_of(writes[end++]);
    }
    written = co_await write_in_group({&writes[begin], end - begin}, bytes, results);
  }
  waiting_writes_ -= writes.size();

  if (!written && results.empty()) {
    co_return Failure(written.error());
  }
  if (!written) {
    results.resize(end, Failure(written.error()));
    results.resize(writes.size(), not_attempted());
  }
  co_return results;
}

// Appends a result for each write to `results`, unless the whole turn fails.
Task<Result<>> Channel::write_in_group(std::span<Write> writes, std::size_t bytes,
                                       std::vector<WriteResult>& results) {
  const bool is_leader = next_group_ == nullptr || next_group_->bytes >= kTurnBytes;
  if (is_leader) {
    next_group_ = std::make_shared<WriteGroup>();
  }

  const std::shared_ptr<WriteGroup> group = next_group_;
  const std::size_t offset = group->writes.size();
  std::ranges::move(writes, std::back_inserter(group->writes));
  group->bytes += bytes;

  if (is_leader) {
    co_await commit_group(*group);
  } else {
    co_await group->done.wait();
  }

  if (!*group->results) {
    co_return Failure(group->results->error());
  }
  std::ranges::move(std::span(**group->results).subspan(offset, writes.size()),
                    std::back_inserter(results));
  co_return Result<>();
}

Task<> Channel::commit_group(WriteGroup& group) {
  const Semaphore::Permit turn = co_await turn_.acquire();
  if (next_group_.get() == &group) {
    next_group_ = nullptr;
  }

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
  const auto turns = co_await offload(imports.size() * sizeof(std::size_t),
                                      [&] { return split_into_turns(imports); });
  if (turns.size() <= 1) {
    co_return co_await import_in_turn(imports);
  }

  std::vector<ImportResult> results(imports.size());
  std::optional<Error> failure;
  for (const std::vector<std::size_t>& indexes : turns) {
    std::vector<Import> part;
    part.reserve(indexes.size());
    for (const std::size_t index : indexes) {
      part.push_back(std::move(imports[index]));
    }

    Result<std::vector<ImportResult>> imported = not_attempted();
    if (!failure) {
      imported = co_await import_in_turn(part);
    }
    if (!imported && &indexes == &turns.front()) {
      co_return imported;
    }
    if (!imported) {
      failure = imported.error();
    }

    for (std::size_t position = 0; position < indexes.size(); ++position) {
      results[indexes[position]] = imported ? std::move((*imported)[position]) : Failure(*failure);
    }
    co_await yield();  // A turn that writes nothing may not have waited at all.
  }
  co_return results;
}

Task<Result<std::vector<ImportResult>>> Channel::import_in_turn(std::span<Import> imports) {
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
