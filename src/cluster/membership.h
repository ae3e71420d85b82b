#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "base/metrics.h"
#include "cluster/greeter.h"
#include "cluster/node_id_choice.h"
#include "cluster/peers.h"
#include "cluster/permits.h"
#include "cluster/queue_choice.h"
#include "cluster/view_publisher.h"

namespace levee::cluster {

// Makes this process a member of the ring of all those that share its message store, and keeps its
// View of the ring current. docs/ring.md describes the steps.
//
// The claims in the store decide who owns what. Greetings (the Greet call) only show who can be
// reached, and cut short waits that would otherwise last a lease. While the store isn't shared,
// this is a ring of one.
//
// Any loop may call it, except where a method blocks.
class Membership final : public messages::ChannelOwnership {
 public:
  struct Options {
    std::optional<int> named_node_id;

    // The data folder, as a claim names it and its lock.
    std::string folder;
    std::string folder_lock;

    Registry::FindStores find_stores;
    std::function<Address()> database_address;
    std::vector<Address> listed_peers;
    Reloadable<client::Credentials> credentials;
  };

  // A write waits this long for an owner that is down to be replaced.
  static constexpr Duration kFailover = kLease + std::chrono::seconds(2);

  Membership(Options options, Loop& loop, Clock& clock, Metrics& metrics);

  // Call it once the store is open, and again whenever the messages move to another. The node takes
  // `preferred_node_id` if that is free.
  void use_store(bool is_shared, std::optional<int> preferred_node_id = std::nullopt);

  // For a server, once its gRPC frontend listens at `own`. Blocks until it is in the ring, or can't
  // be for now. Fails only if another process has its named node ID, or a copy of its data folder.
  Result<> join(const Address& own, OwnQueue queue);

  // For a command, which claims a node ID when it first writes, and only while no server is
  // running.
  void join_when_needed();

  // Gives this node's channels to the other members, if there are any, while it still serves.
  // Blocks.
  void hand_over();

  // Releases the claim and ends the background work. Blocks, so the loop must still be running.
  void stop();

  std::shared_ptr<const View> view() const { return views_.current(); }
  std::optional<int> node_id() const { return node_id_.current(); }

  // Waits until the view is no longer `seen`, and gives false if it still is at `deadline`.
  Task<bool> view_changed(std::shared_ptr<const View> seen, SteadyClock::time_point deadline) {
    return views_.changed(std::move(seen), deadline);
  }

  // Reads the claims and records now, and fails unless this node then holds its claim.
  Task<Result<>> refresh();

  // See QueueChoice.
  Task<Result<>> offer_queue();
  Task<Result<>> take_queue();

  Task<> report_failure(std::shared_ptr<client::GrpcClient> member, Error error);
  Task<Result<v1::GreetResponse>> answer(v1::GreetRequest request);

  bool is_shared() const override { return is_shared_; }
  Task<Result<messages::WritePermitPtr>> acquire(std::string_view channel) override;
  std::optional<std::int64_t> current_term(std::string_view channel) const override;
  Task<Result<bool>> has_owned_since(const messages::WritePermit& permit,
                                     std::string_view channel) override;
  void abandon(messages::WritePermitPtr permit) override;
  std::vector<messages::InDoubtPeriod> in_doubt_periods_at(Time cursor) const override {
    return in_doubt_log_.at(cursor);
  }

 private:
  enum class State {
    kStarting,    // Nothing is claimed before `join`.
    kOutside,     // It holds no claim.
    kTakingOver,  // It is a member, but the others may still write to its channels.
    kServing,
    kDraining,   // It is leaving, and finishes the writes that it has begun.
    kReleasing,  // It gives up its claim, and tells the others.
    kLeft,
  };

  // Null if the channel is another node's.
  Task<Result<messages::WritePermitPtr>> permit_for(std::string_view channel);
  messages::WritePermitPtr ready_permit_for(std::string_view channel) const;

  Task<Result<>> start(Address own, OwnQueue queue);
  Task<> keep_renewing();
  Task<Result<>> run_refresh();
  Task<Result<>> enter();
  Task<Result<>> check_for_duplicate_queue();
  Task<> take_over(std::int64_t entry);
  Task<> leave();
  Task<> withdraw_queue();

  // Builds a View of the current state, with a new permit if this node may write.
  void publish();

  const Options options_;
  Loop& loop_;
  Clock& clock_;
  Scope scope_;

  ViewPublisher views_;
  std::atomic<bool> is_shared_ = false;

  // These belong to the loop, except where their classes say otherwise.
  Registry registry_;
  InDoubtLog in_doubt_log_;
  NodeLease lease_;
  NodeIdChoice node_id_;
  Peers peers_;
  Greeter greeter_;
  Permits permits_;
  std::optional<QueueChoice> queue_;  // Only on a server.

  State state_ = State::kStarting;
  std::int64_t entries_ = 0;  // How many times it has entered the ring.
  Time resolved_before_;      // For the View.
  std::optional<Address> listening_at_;
  std::optional<std::string> problem_;  // Why the last refresh failed.
  Coalescer<Result<>> refreshes_{clock_};
};

}  // namespace levee::cluster
