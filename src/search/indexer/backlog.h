#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/node_hash_map.h>

#include "search/indexer/catch_up.h"
#include "search/indexer/context.h"
#include "search/indexer/inbox.h"

namespace levee::search {

// The channels of one account that must catch up from the store. They take turns, so each gets its
// newest messages indexed before any gets its oldest. Nothing else may be called during a step.
//
// A *verification* puts every channel through it that the store or the index lists, a page at a
// time. Afterwards any channel that isn't here is *in sync*: the index lacks only its writes that
// are still in the inbox.
class Backlog {
 public:
  Backlog(IndexerContext& context, std::string account)
      : context_(context), account_(std::move(account)) {}

  // Forgets all progress, and begins a verification. The index must have committed all it was
  // given.
  void verify(std::uint64_t lineage);

  // Returns false if it is full, and a verification must then find the gap.
  bool add(const std::string& channel, Gap gap);

  // Makes an erased channel start over, if it is here, so that it leaves no checkpoint.
  void forget(const std::string& channel);

  bool empty() const { return !listed_through_ && entries_.empty(); }
  bool is_in_sync(const std::string& channel) const;

  // See CatchUp::is_following.
  bool is_following(const std::string& channel) const;

  // Reads a bounded amount, of as many channels as that takes. It fails only if it got nowhere.
  Task<Result<std::vector<Draft>>> step();

 private:
  struct Entry {
    messages::Version gap_after = messages::kAfterAll;
    std::optional<CatchUp> catch_up;  // Absent while its checkpoint has to be read.
  };

  Task<Result<>> list_more();
  Task<Result<>> load_checkpoints();
  void begin(const std::string& channel, CatchUp catch_up);
  std::vector<std::string> take_turns();

  IndexerContext& context_;
  const std::string account_;
  std::uint64_t lineage_ = 0;
  std::optional<std::string> listed_through_ = "";  // Absent once a verification has listed all.

  // Between steps each entry is in one of the two queues.
  absl::node_hash_map<std::string, Entry> entries_;
  std::vector<std::string> unloaded_;
  std::deque<std::string> ready_;
};

}  // namespace levee::search
