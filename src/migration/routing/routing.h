#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/blocking_pool.h"
#include "base/coalescer.h"
#include "base/scope.h"
#include "levee/v1/migration_notes.pb.h"
#include "messages/store.h"

namespace levee::migration {

using v1::MigrationRecord;
using Store = messages::MessageStore;

// Opens a store by its URL. It blocks, and is called from one thread at a time.
enum class IfMissing { kCreate, kFail };
using OpenStore = std::function<Result<std::unique_ptr<Store>>(const std::string& url, IfMissing)>;

// Where reads and writes go under one epoch. It never changes, and its stores outlive it.
struct StoreRoute {
  bool is_migrating() const {
    return record.stage() != MigrationRecord::STAGE_NONE &&
           record.stage() != MigrationRecord::STAGE_ENDED;
  }

  MigrationRecord record;
  std::string primary_url;
  Store* primary = nullptr;

  // The other store of a migration. Null outside one, and until this node has opened it.
  Store* secondary = nullptr;

  // A lease needs a clock that can't step, which the injected one isn't.
  std::chrono::steady_clock::time_point good_until;
};

using StoreRoutePtr = std::shared_ptr<const StoreRoute>;

// Knows which store is the primary, by following the record that migrations leave in the stores.
//
// The record changes by one write to the current primary. On a shared store, a node's knowledge of
// it is a short lease: after waiting that long, the coordinator knows that every node either
// follows the new record or has stopped serving, without hearing from any of them.
class Routing {
 public:
  static constexpr auto kLease = std::chrono::seconds(2);

  Routing(OpenStore open, Loop& loop, Clock& clock)
      : open_(std::move(open)), loop_(loop), clock_(clock) {}

  // Opens the store that the node was told of, and follows it to the primary. From then on
  // `on_new_primary` is called on the loop whenever that becomes another store. Blocks.
  Result<> start(const std::string& url, std::function<void()> on_new_primary);

  // Blocks, so the loop must still be running.
  void stop() { scope_.stop(); }

  // These are for any loop. `latest` may be stale; `fresh` is null if it would be.
  StoreRoutePtr latest() const { return route_.load(); }
  StoreRoutePtr fresh() const;
  Task<Result<StoreRoutePtr>> confirmed();
  Task<Result<StoreRoutePtr>> reread() { return run_on(loop_, refresh()); }

  // The rest are for the coordinator, on the routing's own loop.

  // Starts a migration to the store at `record.target_url`.
  Task<Result<>> begin(MigrationRecord record);

  // Replaces the record, unless it has changed since this one was copied from it.
  Task<Result<>> publish(MigrationRecord record);

  // Tries now to open the migration's other store, if this node hasn't yet.
  Task<> open_secondary();

  // Waits for the other nodes' leases to expire, after which none can be acting on an earlier
  // record.
  Task<> wait_for_other_nodes();

 private:
  Task<Result<StoreRoutePtr>> refresh();
  Task<Result<StoreRoutePtr>> read_route();
  Task<Result<Store*>> store_at(std::string url, IfMissing if_missing);
  Task<Result<Store*>> open_checked(MigrationRecord record, bool target);
  Task<> keep_confirming();
  Task<> keep_opening_secondary();
  void install(StoreRoute route);

  const OpenStore open_;
  Loop& loop_;
  Clock& clock_;
  std::function<void()> on_new_primary_;
  std::atomic<StoreRoutePtr> route_;

  // These belong to the loop. A store stays open for good, since a call may still be using it.
  BlockingPool opener_{1};
  std::map<std::string, std::unique_ptr<Store>> opened_;
  Coalescer<Result<StoreRoutePtr>> refreshes_{clock_};
  Semaphore turn_{1};
  Scope scope_;
};

}  // namespace levee::migration
