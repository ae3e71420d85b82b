#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kv/codec.h"
#include "queue/commit/level_queries.h"
#include "queue/directory/assignment.h"
#include "queue/operations/lease.h"
#include "queue/operations/report.h"

// What the servers of a tier ask of each other. A request is an encoded CallHeader and then the
// call, and the answer is the call's encoded Reply. The server that is called never forwards it.
namespace levee::queue {

enum class CallKind { kPing, kAddAccounts, kEnqueue, kReport, kLevel, kLease };

struct CallHeader {
  std::size_t format = 0;  // That of the caller's records.
  ServerId server = 0;     // An address may lead to another server, even to the caller.
  std::string tier;
  CallKind kind = CallKind::kPing;

  auto fields(this auto& self) { return std::tie(self.format, self.server, self.tier, self.kind); }
};

// The error of work that the server took on. A call that it refuses has no reply.
struct ReplyError {
  Code code = Code::kUnknown;
  std::string message;

  static ReplyError of(const Error& error) { return {error.code, error.message}; }
  Failure to_failure() const;

  auto fields(this auto& self) { return std::tie(self.code, self.message); }
};

struct PingCall {
  static constexpr CallKind kKind = CallKind::kPing;
  static constexpr Duration kTimeout = std::chrono::seconds(1);
  using Reply = bool;

  ServerId caller = 0;

  auto fields(this auto& self) { return std::tie(self.caller); }
};

// Longer than the database takes to give up on a transaction.
inline constexpr Duration kWriteCallTimeout = std::chrono::seconds(15);

// Adds those of the accounts that are new to the directory.
struct AddAccountsCall {
  static constexpr CallKind kKind = CallKind::kAddAccounts;
  static constexpr Duration kTimeout = std::chrono::seconds(2);
  using Reply = std::vector<ShardId>;  // One for each. It is kUnlistedShard if it isn't known.

  std::vector<std::string> accounts;

  auto fields(this auto& self) { return std::tie(self.accounts); }
};

struct ItemReply {
  std::optional<ReplyError> error;
  Enqueued enqueued;               // Empty for a report.
  ShardId shard = kUnlistedShard;  // Where the item's account was found.

  auto fields(this auto& self) { return std::tie(self.error, self.enqueued, self.shard); }
};

struct BatchReply {
  std::optional<ReplyError> error;  // If there is one, there are no items.
  std::vector<ItemReply> items;

  auto fields(this auto& self) { return std::tie(self.error, self.items); }
};

struct EnqueueCall {
  static constexpr CallKind kKind = CallKind::kEnqueue;
  static constexpr Duration kTimeout = kWriteCallTimeout;
  using Reply = BatchReply;

  std::vector<NewJob> jobs;

  auto fields(this auto& self) { return std::tie(self.jobs); }
};

// A report that can be encoded. With none of the other three actions, it completes the job.
struct FlatReport {
  LeaseToken token;
  Complete complete;
  std::optional<Fail> fail;
  std::optional<Extend> extend;
  std::optional<Release> release;

  static FlatReport of(const ParsedReport& report);
  ParsedReport to_parsed() const;

  auto fields(this auto& self) {
    return std::tie(self.token, self.complete, self.fail, self.extend, self.release);
  }
};

Result<> check(const FlatReport& report);

struct ReportCall {
  static constexpr CallKind kKind = CallKind::kReport;
  static constexpr Duration kTimeout = kWriteCallTimeout;
  using Reply = BatchReply;

  std::vector<FlatReport> reports;

  auto fields(this auto& self) { return std::tie(self.reports); }
};

struct LevelReply {
  std::optional<GroupLevel> level;  // None if a slow round keeps the server from saying.

  auto fields(this auto& self) { return std::tie(self.level); }
};

// Asks for a worker group's level, which takes no transaction.
struct LevelCall {
  static constexpr CallKind kKind = CallKind::kLevel;
  static constexpr Duration kTimeout = std::chrono::seconds(1);  // Beyond `wait`.
  using Reply = LevelReply;

  WorkerGroupName group;
  Duration wait{0};  // For how long the reply may wait for the group to have work.

  auto fields(this auto& self) { return std::tie(self.group, self.wait); }
};

struct LeaseReply {
  std::optional<ReplyError> error;
  Grant grant;
  GroupLevel level;
  std::optional<double> rise;  // By how much each of the jobs raised the level, if that is known.

  auto fields(this auto& self) { return std::tie(self.error, self.grant, self.level, self.rise); }
};

// Leases from the server's own shards, without waiting for work.
struct LeaseCall {
  static constexpr CallKind kKind = CallKind::kLease;
  static constexpr Duration kTimeout = kWriteCallTimeout;
  using Reply = LeaseReply;

  LeaseRequest request;
  std::size_t earlier_bytes = 0;  // What the client's reply holds already.
  PeerLevels peer_levels;

  auto fields(this auto& self) {
    return std::tie(self.request, self.earlier_bytes, self.peer_levels);
  }
};

// The format that this server puts into a header, and expects in one.
std::size_t call_format();

template <class Call>
std::string encode_call(ServerId server, const std::string& tier, const Call& call) {
  ByteWriter writer;
  kv::write_field(writer, CallHeader{call_format(), server, tier, Call::kKind});
  kv::write_field(writer, call);
  return writer.take();
}

}  // namespace levee::queue
