#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/task.h"
#include "engines/fdb/library.h"
#include "kv/kv.h"

// The library's objects as C++ ones. They decide nothing.
namespace levee::fdb {

// What the library reports, thrown so that it ends a transaction's body.
class ClientError : public kv::Abort {
 public:
  ClientError(const Library& library, Status status);

  Status status() const { return status_; }
  bool is_conflict() const;
  bool is_timeout() const;

  // Whether a commit that ends with this has surely not landed, and never will.
  bool rules_out_commit() const { return rules_out_commit_; }

 private:
  Status status_;
  bool rules_out_commit_;
};

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

// An answer that is on its way. Asking for it blocks until it is here, and may throw ClientError.
class Future {
 public:
  Future(const Library& library, FutureHandle* handle)
      : library_(&library), handle_(handle, library.future_destroy) {}

  // Waits without blocking. A stop makes the answer an error.
  Task<> ready(std::stop_token stop);

  void wait();
  kv::Value value();

  // Appends the rows, less their keys' first bytes. Returns whether the range may have more.
  bool append_rows(std::vector<kv::KeyValue>& rows, std::size_t prefix_size);

 private:
  const Library* library_;
  Owned<FutureHandle> handle_;
};

// A connection to a cluster. It finds the cluster in the background, and again whenever that has
// restarted. Thread-safe.
class Database {
 public:
  static Result<Database> connect(const std::string& cluster_file);

 private:
  friend class ClientTransaction;

  Database(const Library& library, DatabaseHandle* handle)
      : library_(&library), handle_(handle, library.database_destroy) {}

  const Library* library_;
  Owned<DatabaseHandle> handle_;
};

// FoundationDB's transaction, for one thread at a time. Anything here may throw ClientError.
class ClientTransaction final : public kv::Reader {
 public:
  // It reaches only the keys that start with `key_prefix`, and names them without it.
  ClientTransaction(const Database& database, std::string key_prefix);

  // These two hold through retries.
  void set_timeout(std::chrono::milliseconds timeout);
  void set_longest_backoff(std::chrono::milliseconds backoff);

  // Starts an attempt whose reads don't see its writes, and waits for the version that they see.
  void begin();

  kv::Value get(const std::string& key) override { return request(key).value(); }
  std::vector<kv::Value> get_many(std::span<const std::string> keys) override;
  std::vector<kv::KeyValue> scan(const kv::KeyRange& range, std::size_t limit,
                                 kv::Isolation isolation) override;
  Future request(const std::string& key);

  void write(const std::string& key, const kv::Value& value);
  Future commit();

  // Ready once the key differs from what this transaction sees. Needs a commit, and no `begin`.
  Future watch(const std::string& key);

  // Backs off and forgets the attempt. Throws if the error is final or the time has run out.
  void prepare_retry(const ClientError& error);

  // The same, as after a conflict.
  void back_off();

 private:
  void set_option(int option, std::int64_t value);
  std::string stored(const std::string& key) const { return key_prefix_ + key; }

  const Library& library_;
  const std::string key_prefix_;
  Owned<TransactionHandle> handle_;
};

}  // namespace levee::fdb
