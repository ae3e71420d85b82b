#pragma once

#include "messages/policy/policies.h"
#include "migration/coordinator.h"

namespace levee::migration {

// One node's message store, together with all the parts that can migrate it to another.
class Migrator {
 public:
  struct Options {
    std::function<std::optional<int>()> node_id;
    std::string url;
    std::filesystem::path checkpoint_file;
    OpenStore open_store;
    std::unique_ptr<OldStores> old_stores;

    // A command that opens a stopped store follows its migration, but doesn't advance it.
    bool coordinates = true;

    // What a sealed erasure covers is neither copied, repaired nor compared. It may be empty, and
    // otherwise must work until `stop` has returned.
    messages::PolicySource policies;
  };

  Migrator(Options options, Loops& loops, Clock& clock, Metrics& metrics);

  // Opens the store, and follows it to wherever it has moved. `on_new_primary` is called on a loop
  // each time that reads begin to come from another store. Blocks.
  Result<> start(std::function<void()> on_new_primary);

  // Blocks until the background work has ended. Call it when no call is in flight, and while the
  // loops are still running.
  void stop();

  messages::LiveStore& store() { return store_; }

  // The engine's store behind `store()`. Null while a migration is running, or if other nodes share
  // it. Call it only after `start`.
  messages::MessageStore* sole_store() const;

  // The stores as this node last knew them, and as they are now. For any loop.
  StoreRoutePtr latest_route() const { return routing_.latest(); }
  Task<Result<StoreRoutePtr>> confirmed_route() { return routing_.confirmed(); }

  // Brings to the secondary every write that was acknowledged before the call, and then removes
  // those writes' keys from the journal, since keys hold names. It needs no finished copy, and does
  // nothing outside a migration. In a shared store, other processes' intents stay until the
  // migration ends. Fails with kUnavailable while a store is down, or after a stop. For any loop.
  Task<Result<>> settle_journal(std::stop_token stop = {});

  // The node ID that this data folder coordinates a migration under, if it does.
  std::optional<int> coordinator_id() const;

  // Call it only after `start`, and only if `Options::coordinates` is set.
  Coordinator& coordinator() { return *coordinator_; }

 private:
  const Options options_;
  Loops& loops_;
  Clock& clock_;
  Metrics& metrics_;

  Routing routing_;
  const ErasureFilter erasures_;
  Journal journal_;
  Comparer comparer_;
  Repairer repairer_;
  RoutedStore store_;
  std::unique_ptr<Coordinator> coordinator_;
};

}  // namespace levee::migration
