#include "queue/commit/level_queries.h"

namespace levee::queue {

Task<std::optional<GroupLevel>> LevelQueries::read(const WorkerGroupName& group, Duration timeout,
                                                   std::stop_token stop) {
  const std::optional<GroupLevel> level = co_await ask({.group = group}, timeout, stop);
  is_stalled_ = !level && !stop.stop_requested();
  co_return level;
}

Task<GroupLevel> LevelQueries::wait_for_work(const WorkerGroupName& group, Duration timeout,
                                             std::stop_token stop) {
  const std::optional<GroupLevel> level =
      co_await ask({.group = group, .waits_for_work = true}, timeout, std::move(stop));
  co_return level.value_or(GroupLevel());
}

Task<std::optional<GroupLevel>> LevelQueries::ask(Query query, Duration timeout,
                                                  std::stop_token stop) {
  const auto position = queries_.insert(queries_.end(), &query);
  was_asked_.notify_one();

  co_await query.answered.wait_for(clock_, timeout, std::move(stop));
  queries_.erase(position);
  co_return query.level;
}

void LevelQueries::answer(const std::function<GroupLevel(const WorkerGroupName&)>& level_of_group) {
  is_stalled_ = false;

  for (Query* const query : queries_) {
    if (query->is_answered) {
      continue;
    }

    query->level = level_of_group(query->group);
    query->is_answered = query->level->has_work || !query->waits_for_work;
    if (query->is_answered) {
      query->answered.notify_one();
    }
  }
}

}  // namespace levee::queue
