#pragma once

#include <map>
#include <optional>
#include <set>

#include "search/indexer/account_table.h"

namespace levee::search {

// An Indexer's work that belongs to no one account: resuming after a start, watching the index,
// scrubbing it, and erasures.
class Upkeep {
 public:
  Upkeep(IndexerContext& context, IndexWriter& writer, AccountTable& accounts)
      : context_(context), writer_(writer), accounts_(accounts) {}

  // Any thread may call it.
  void start();

  // See Indexer::erase.
  Task<Result<bool>> erase(messages::Erasure erasure);

 private:
  Task<> resume();
  Task<Result<>> add_accounts_of_index();

  Task<> watch();
  bool has_in_doubt_period_ended();
  Task<> scrub(Duration within);

  Task<> run_erasure(messages::Erasure erasure);
  Task<Result<>> remove_from_index(const messages::Erasure& erasure);
  Task<Result<>> remove_account(const messages::Erasure& erasure);

  IndexerContext& context_;
  IndexWriter& writer_;
  AccountTable& accounts_;

  std::set<Time> in_doubt_until_;

  // The index may list an erased account until it is expunged, so `resume` must not overlap that.
  Semaphore resuming_{1};
  bool has_resumed_ = false;

  // By ID. An outcome is absent while the erasure runs, and is kept until it is asked for.
  std::map<messages::Version, std::optional<Result<>>> erasures_;
};

}  // namespace levee::search
