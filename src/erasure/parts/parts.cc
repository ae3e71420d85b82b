#include "erasure/parts/parts.h"

#include "base/run_bounded.h"

namespace levee::erasure {
namespace {

constexpr std::size_t kConcurrentTurns = 16;

Task<Result<>> take_turn(Deployment& deployment, Turn turn, messages::Erased& erased) {
  erased = LEVEE_CO_TRY(co_await deployment.erase(turn.channel, std::move(turn.write)));
  co_return Result<>();
}

}  // namespace

Parts make_parts(const Context& context) {
  Parts parts;
  for (const auto make :
       {make_writes_part, make_messages_part, make_records_part, make_retention_part,
        make_jobs_part, make_stores_part, make_files_part, make_search_part}) {
    parts.push_back(make(context));
  }
  return parts;
}

v1::ErasureStep blank_step(bool is_last) {
  v1::ErasureStep step;
  step.set_is_last(is_last);
  return step;
}

Task<Result<std::vector<messages::Erased>>> take_turns(Deployment& deployment,
                                                       std::vector<Turn> turns) {
  std::vector<messages::Erased> erased(turns.size());
  std::vector<Task<Result<>>> tasks;
  tasks.reserve(turns.size());
  for (std::size_t index = 0; index < turns.size(); ++index) {
    tasks.push_back(take_turn(deployment, std::move(turns[index]), erased[index]));
  }

  LEVEE_CO_TRY(co_await run_bounded(std::move(tasks), kConcurrentTurns));
  co_return erased;
}

}  // namespace levee::erasure
