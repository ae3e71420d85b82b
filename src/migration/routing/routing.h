#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/blocking_pool.h"
#include "base/scope.h"
#include "levee/v1/migration_notes.pb.h"
#include "base/coalescer.h"
#include "messages/store.h"

namespace levee::migration {

using Record = v1::MigrationRecord;
using Store = messages::MessageStore;

// Opens a store by its URL. It blocks, and is called from one thread at a time.
enum class IfMissing { kCreate, kFail };
using OpenStore = std::function<Result<std::unique_ptr<Store>>(const std::string& url, IfMissing)>;

// Where reads and writes go under one epoch. It never changes, and its stores outlive it.
struct Route {
  bool is_migrating() const {
    return record.stage() != Record::STAGE_NONE && record.stage() != Record::STAGE_ENDED;
  }

  Record record;
  std::string truth_url;
  Store* truth = nullptr;

  // The other store of a migration. Null outside one, and until this node has reached it.
  Store* mirror = nullptr;

  // A lease needs a clock that can't step, which the injected one isn't.
  std::chrono::steady_clock::time_point good_until;
};

using RoutePtr = std::shared_ptr<const Route>;

// Knows which store is the truth, by following the record that migrations leave in the stores.
//
// The record changes by one write to the current truth. On a shared store, a node's knowledge of it
// is a short lease: after waiting that long, the coordinator knows that every node either follows
// the new record or has stopped serving, without hearing from any of them.
class Routing {
 public:
  static constexpr auto kLease = std::chrono::seconds(2);

  Routing(OpenStore open, Loop& loop, Clock& clock)
      : open_(std::move(open)), loop_(loop), clock_(clock) {}

  // Opens the store that the node was told of, and follows it to the truth. From then on
  // `on_new_truth` is called on the loop whenever that becomes another store. Blocks.
  Result<> start(const std::string& url, std::function<void()> on_new_truth);

  // Blocks, so the loop must still be running.
  void stop() { scope_.stop(); }

  // These are for any loop. `latest` may be stale; `fresh` is null if it would be.
  RoutePtr latest() const { return route_.load(); }
  RoutePtr fresh() const;
  Task<Result<RoutePtr>> confirmed();
  Task<Result<RoutePtr>> reread() { return run_on(loop_, refresh()); }

  // The rest are for the coordinator, on the routing's own loop.

  // Starts a migration to the store at `record.target_url`.
  Task<Result<>> begin(Record record);

  // Replaces the record, unless it has changed since this one was copied from it.
  Task<Result<>> publish(Record record);

  // Tries now to open the migration's other store, if this node hasn't yet.
  Task<> reach_mirror();

  // Returns once no node can be acting on an earlier record.
  Task<> let_every_node_learn();

 private:
  Task<Result<RoutePtr>> refresh();
  Task<Result<RoutePtr>> read_route();
  Task<Result<Store*>> store_at(std::string url, IfMissing if_missing);
  Task<Result<Store*>> reach(Record record, bool target);
  Task<> keep_confirming();
  Task<> keep_reaching_mirror();
  void install(Route route);

  const OpenStore open_;
  Loop& loop_;
  Clock& clock_;
  std::function<void()> on_new_truth_;
  std::atomic<RoutePtr> route_;

  // These belong to the loop. A store stays open for good, since a call may still be using it.
  BlockingPool opener_{1};
  std::map<std::string, std::unique_ptr<Store>> opened_;
  Coalescer<Result<RoutePtr>> refreshes_{clock_};
  Semaphore turn_{1};
  Scope scope_;
};

}  // namespace levee::migration
