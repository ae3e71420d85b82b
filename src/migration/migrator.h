#pragma once

#include "migration/coordinator.h"

namespace levee::migration {

// One node's message store, which can move, with all that moves it.
class Migrator {
 public:
  struct Options {
    std::function<std::optional<int>()> node_id;
    std::string url;
    std::filesystem::path checkpoint_file;
    OpenStore open_store;
    std::unique_ptr<OldStores> old_stores;

    // A command that opens a stopped store follows its migration, but doesn't take it further.
    bool coordinates = true;
  };

  Migrator(Options options, Loops& loops, Clock& clock, Metrics& metrics);

  // Opens the store, and follows it to wherever it has moved. `on_new_truth` is called on a loop
  // each time that reads begin to come from another store. Blocks.
  Result<> start(std::function<void()> on_new_truth);

  // Blocks until the background work has ended. Call it when no call is in flight, and while the
  // loops are still running.
  void stop();

  messages::LiveStore& store() { return store_; }

  // Once started: the store behind that, unless a migration is under way or other nodes share it.
  messages::MessageStore* sole_store() const;

  // The stores as this node last knew them, and as they are now. For any loop.
  RoutePtr latest_route() const { return routing_.latest(); }
  Task<Result<RoutePtr>> confirmed_route() { return routing_.confirmed(); }

  // The node ID that this data folder coordinates a migration under, if it does.
  std::optional<int> coordinator_id() const;

  // Only once started, and if it coordinates.
  Coordinator& coordinator() { return *coordinator_; }

 private:
  const Options options_;
  Loops& loops_;
  Clock& clock_;
  Metrics& metrics_;

  Routing routing_;
  Journal journal_;
  Comparer comparer_;
  Mender mender_;
  RoutedStore store_;
  std::unique_ptr<Coordinator> coordinator_;
};

}  // namespace levee::migration
