#include "engines/cql/concurrent_reads.h"

#include "base/run_bounded.h"

namespace levee::cql {
namespace {

Task<Result<>> read_into(Rows& all, Session& session, BoundStatement statement) {
  const Rows rows =
      LEVEE_CO_TRY(co_await session.read(statement.text, std::move(statement.values)));
  all.cells += rows.cells;
  co_return Result<>();
}

}  // namespace

Task<Result<Rows>> read_concurrently(Session& session, std::vector<BoundStatement> statements,
                                     std::size_t max_concurrent) {
  Rows all;
  std::vector<Task<Result<>>> queries;
  queries.reserve(statements.size());
  for (BoundStatement& statement : statements) {
    queries.push_back(read_into(all, session, std::move(statement)));
  }

  LEVEE_CO_TRY(co_await run_bounded(std::move(queries), max_concurrent));
  co_return all;
}

}  // namespace levee::cql
