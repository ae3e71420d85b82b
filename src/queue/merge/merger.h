#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "queue/merge/merge_steps.h"
#include "queue/routing/account_router.h"

namespace levee::queue {

// Empties one queue into another, which may have the same accounts. A batch is removed here only
// after the other queue has it, and the other queue recognises a batch that comes twice. So a crash
// on either side loses nothing.
//
// Nothing may lease from the sending queue meanwhile. It belongs to the tiers' loop.
class Merger {
 public:
  using SendBatch = std::function<Task<Result<>>(std::string batch)>;

  explicit Merger(AccountRouter& router) : router_(router) {}

  // As Service::send_everything and Service::merge.
  Task<Result<std::int64_t>> send_everything(SendBatch send, std::stop_token stop);
  Task<Result<>> receive(std::string_view bytes);

 private:
  // One call of send_everything.
  struct Pass {
    SendBatch send;
    std::stop_token stop;
    std::int64_t sent = 0;
  };

  // Does some work from the cursor on, and advances that. Returns whether there may be more.
  using Piece = std::function<bool(RoundState& round, std::string& cursor)>;

  Task<Result<>> send_all(Pass& pass);
  Task<Result<>> send_account(Pass& pass, const std::string& account);
  Task<Result<>> repeat(Pass& pass, const std::string& account, Piece piece);
  Task<Result<>> send_source(Pass& pass, const std::string& account, MergeSource source);

  // Changes each of the batch's settings to what `choose` makes of the current ones and the
  // batch's.
  template <class Choose>
  Task<Result<>> edit_settings(const MergeBatch& batch, Choose choose);

  AccountRouter& router_;
  bool is_sending_ = false;
};

}  // namespace levee::queue
