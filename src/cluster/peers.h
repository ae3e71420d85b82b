#pragma once

#include <map>
#include <vector>

#include "cluster/view.h"
#include "levee/v1/ring.pb.h"

namespace levee::cluster {

// The connections to the other members, and whether each answers. It belongs to the ring's loop.
class Peers {
 public:
  explicit Peers(Reloadable<client::Credentials> credentials)
      : credentials_(std::move(credentials)) {}

  // Keeps a connection to each process that holds one of these claims, and to no other. A new one
  // counts as up.
  void set(const std::vector<v1::NodeClaim>& claims);

  // How many times a process has become a member.
  std::int64_t joins() const { return joins_; }

  std::vector<std::uint64_t> instances() const;
  std::vector<Member> members() const;

  // Greets a member, and records whether it answered. Fails too if the answer names a problem.
  Task<Result<>> greet(std::uint64_t instance, v1::GreetRequest request, std::stop_token stop);

  // Gives the instance that answers at an address, which need not be a member's.
  Task<Result<std::uint64_t>> instance_at(Address address, std::stop_token stop);

  // For a call that failed on its way to the member.
  void report_failure(const client::GrpcClient& client, const Error& error);

 private:
  struct Peer {
    Member member;
    std::stop_source declared_down;
    int failures = 0;  // Consecutive ones.
  };

  static void record_answer(Peer& peer);
  static void record_failure(Peer& peer, const Error& error);

  const Reloadable<client::Credentials> credentials_;
  std::map<std::uint64_t, Peer> peers_;
  std::int64_t joins_ = 0;
};

}  // namespace levee::cluster
