#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <boost/intrusive/list.hpp>

#include "queue/job.h"
#include "queue/storage/function_queue.h"

// What a scheduler knows about the functions that have waiting jobs. It is kept once, for all the
// worker groups.
namespace levee::queue {

class FunctionIndex;
class ShareNode;
class WorkerGroup;
struct KnownFunction;

// Numbers the moments at which functions become ready, from 1.
using Arrival = std::int64_t;

// An object is in such a list until it is unlinked or destroyed.
using ListHook =
    boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <class T, ListHook T::* hook>
using HookedList = boost::intrusive::list<T, boost::intrusive::member_hook<T, ListHook, hook>,
                                          boost::intrusive::constant_time_size<false>>;

// A ready function that competes in one worker group's tree, which owns it.
struct Candidate {
  WorkerGroup* group = nullptr;
  KnownFunction* function = nullptr;
  ShareNode* leaf = nullptr;
  Time waiting_since;  // No later than the function's.
  ListHook of_function;
  ListHook of_list;
};

// The ready functions of one name, in all accounts and environments. It exists for as long as a
// function or a worker group refers to it.
struct ReadyList : std::enable_shared_from_this<ReadyList> {
  std::string name;
  absl::btree_map<Arrival, KnownFunction*> functions;
  HookedList<Candidate, &Candidate::of_list> candidates;
  bool is_paused = false;
  bool is_in_line = false;  // Then only its WaitingLine picks from it.

  Arrival last_change = 0;  // When it last gained a function or was resumed.
  Arrival last_resumption = 0;
  Time resumed_at;
  ListHook by_last_change;
};

struct KnownAccount {
  // Orders functions by name and environment. A name alone is equivalent to all that have it.
  struct ByName {
    using is_transparent = void;

    bool operator()(const KnownFunction* left, const KnownFunction* right) const;
    bool operator()(const KnownFunction* left, std::string_view right) const;
    bool operator()(std::string_view left, const KnownFunction* right) const;
  };

  std::string name;
  absl::btree_set<KnownFunction*, ByName> ready;
  std::uint32_t function_count = 0;
  bool is_parked = false;
};

struct KnownFunction {
  KnownAccount* account = nullptr;
  std::string environment;
  std::shared_ptr<ReadyList> list;

  Readiness readiness;
  bool is_ready = false;
  Arrival arrival = 0;  // Its key in `list` or, if it isn't ready, its order among the sleepers.
  Time arrived_at;

  // How long its jobs take, kept for the groups that don't track its account. Zero if unknown.
  Duration estimate{0};

  HookedList<Candidate, &Candidate::of_function> candidates;
  ListHook withheld;  // Linked while it is out of `list` because its account is parked.
};

// Owns the functions, their accounts and their lists. No call walks a list or the accounts, except
// `unpark_all`. The caller must remove a function's candidates once it isn't ready.
class FunctionIndex {
 public:
  using PathView = std::tuple<std::string_view, std::string_view, std::string_view>;
  using Lists = HookedList<ReadyList, &ReadyList::by_last_change>;

  FunctionIndex() = default;
  FunctionIndex(const FunctionIndex&) = delete;

  KnownFunction* find(const PathView& path) const;
  KnownFunction& add(const FunctionPath& path);
  void erase(KnownFunction& function);  // Its `ready_at` must be kNever.
  std::size_t size() const { return functions_.size(); }

  // A function that becomes ready joins the end of its list. One that will be ready later sleeps.
  void set_readiness(KnownFunction& function, const Readiness& readiness, Time now);

  // The sleeping function that is due first, or null.
  KnownFunction* first_sleeper() const;

  // Creates the list if it is missing.
  std::shared_ptr<ReadyList> list(std::string_view name);

  // The lists that have ever had a function, with the one that changed last in front.
  Lists& lists() { return by_last_change_; }
  Arrival last_arrival() const { return last_arrival_; }

  // Worker groups pass over a paused list. They take all of a resumed one as having just arrived.
  ReadyList& pause(const std::string& name);
  void resume(const std::string& name, Time now);
  void resume_all(Time now);

  // Hands a list to its waiting line or back to the worker groups, for which it arrives as a whole.
  void set_in_line(ReadyList& list, bool is_in_line, Time now);

  // A parked account's functions stay in their lists until they are requeued.
  void park(const std::string& account);
  void unpark(std::string_view account, Time now);
  void unpark_all(Time now);

  // Makes a ready function arrive again: at once or, if its account is parked, when that ends.
  void requeue(KnownFunction& function, Time now);
  void withhold(KnownFunction& function);  // The same, for an account that is known to be parked.

  // How often worker groups have looked into a list, which is the measure of their work.
  std::int64_t lookups() const { return lookups_; }

  // The function that arrived last in the list, but no later than `limit`. Null if there is none.
  KnownFunction* newest_up_to(const ReadyList& list, Arrival limit);

 private:
  using Withheld = HookedList<KnownFunction, &KnownFunction::withheld>;

  // Hashes and compares functions by their paths, without keeping a copy of those.
  struct ByPath {
    using is_transparent = void;

    static PathView path_of(const PathView& path) { return path; }
    static PathView path_of(const std::unique_ptr<KnownFunction>& function) {
      return {function->account->name, function->environment, function->list->name};
    }

    std::size_t operator()(const auto& key) const { return absl::Hash<PathView>()(path_of(key)); }
    bool operator()(const auto& left, const auto& right) const {
      return path_of(left) == path_of(right);
    }
  };

  KnownAccount& account(const std::string& name);
  void append(KnownFunction& function, Time now);
  void take_out(KnownFunction& function);
  void note_change(ReadyList& list);
  void note_resumption(ReadyList& list, Time now);

  // A list erases itself from here, so this must outlive whatever refers to one.
  absl::flat_hash_map<std::string_view, ReadyList*> lists_;
  Lists by_last_change_;
  std::map<std::string, std::shared_ptr<ReadyList>> paused_;
  std::shared_ptr<ReadyList> last_created_;  // Kept, for a queue that empties after every job.

  absl::flat_hash_map<std::string_view, std::unique_ptr<KnownAccount>> accounts_;
  std::map<std::string_view, Withheld> parked_;

  absl::flat_hash_set<std::unique_ptr<KnownFunction>, ByPath, ByPath> functions_;
  absl::btree_map<std::pair<Time, Arrival>, KnownFunction*> sleepers_;
  Arrival last_arrival_ = 0;
  Arrival last_sleeper_ = 0;
  std::int64_t lookups_ = 0;
};

}  // namespace levee::queue
