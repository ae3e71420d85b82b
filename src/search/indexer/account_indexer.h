#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "base/signal.h"
#include "search/indexer/backlog.h"
#include "search/indexer/inbox.h"
#include "search/indexer/index_writer.h"

namespace levee::search {

// Indexes this node's channels of one account. It has three kinds of work, each with a task that
// exists only while there is some:
//
// - A *round* applies the new writes from the inbox.
// - A *step* applies what the backlog has read from the store.
// - The checkpoints of channels that are in sync are advanced now and then.
//
// They take turns, and a step keeps its turn from its read until it has been applied. So a write
// that is stored after that read reaches the index after the step. Whatever goes wrong with the
// index, the remedy is a verification.
class AccountIndexer : public std::enable_shared_from_this<AccountIndexer> {
 public:
  // What the accounts of a node share.
  struct Shared {
    IndexerContext& context;
    IndexWriter& writer;
    InboxBudget& budget;
    Semaphore& step_slots;
  };

  // It does nothing until `verify`, which must come after every loop has been given the inbox.
  static std::shared_ptr<AccountIndexer> create(Shared shared, const std::string& account);
  AccountIndexer(Shared shared, std::string account);

  const std::shared_ptr<Inbox>& inbox() const { return inbox_; }

  // Begins a verification. After `verify` the account isn't covered until that has ended. `refresh`
  // is for when nothing is known to be missing.
  void verify();
  void refresh();

  // See Coverage::cover.
  Task<std::optional<IndexId>> cover();

  // Once this returns, nothing that has been stored so far will reach the index unless it is read
  // from the store again, and the erased channel, if one is named, will get no checkpoint.
  Task<> flush(std::string erased_channel);

  // Ends all work, and waits for any write to the index. The inbox must get no more writes.
  Task<> retire();

 private:
  using Work = Task<> (AccountIndexer::*)();
  using Positions = absl::flat_hash_map<std::string, messages::Version>;

  void start_once(bool& is_running, Work work);
  void spawn(Task<> task);
  bool is_over() const { return is_retired_ || context_.is_stopping(); }

  Task<> gather_and_run_round();
  Task<> run_round();
  std::vector<Draft> accept(Inbox::Batch batch);

  Task<> catch_up();
  Task<Result<>> begin_verification();
  Task<Result<>> run_step();

  Task<> advance_checkpoints();
  std::vector<Draft> take_due_checkpoints();

  Task<Result<>> write(std::vector<Draft> drafts, Time since, Duration commit_delay);
  Task<> await_commit(GroupCommitPtr commit);
  void publish_progress();

  IndexerContext& context_;
  IndexWriter& writer_;
  Semaphore& step_slots_;
  const std::string account_;
  const Time created_at_;
  std::shared_ptr<Inbox> inbox_;

  Semaphore turn_{1};
  bool is_catching_up_ = false;
  bool is_advancing_checkpoints_ = false;
  bool is_retired_ = false;

  // Absent from when anything is in doubt until the next verification begins. Nothing is written
  // meanwhile, since a checkpoint could then claim what the index has lost.
  std::optional<IndexId> index_;
  bool is_verification_due_ = false;
  std::uint64_t lineage_ = 0;
  Backlog backlog_;

  // On a full disk every step may succeed, and only their commit fail.
  bool has_lost_commit_ = false;
  RetryDelay commit_retry_;

  // Where the channels that are in sync have got to. Positions move from `recent_` to `due_`, and a
  // minute later into checkpoints. By then a change of owners that spoils them has been reported.
  Positions recent_;
  Positions due_;

  // The times of the oldest writes that the index may lack, by where they are.
  Time in_backlog_since_ = Time::min();
  Time in_round_since_ = Time::max();
  std::map<GroupCommitPtr, Time> uncommitted_since_;
  Signal progressed_;
};

}  // namespace levee::search
