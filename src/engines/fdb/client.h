#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/task.h"
#include "engines/fdb/library.h"
#include "kv/kv.h"

// Thin C++ wrappers around the client library's objects. They contain no policy.
namespace levee::fdb {

// An error from the library. It is thrown, so that it ends a transaction's body.
class ClientError : public kv::Abort {
 public:
  ClientError(const Library& library, Status status);

  Status status() const { return status_; }
  bool is_conflict() const;
  bool is_timeout() const;

  // Whether a commit that fails with this error has certainly not been applied, and never will be.
  bool rules_out_commit() const { return rules_out_commit_; }

 private:
  Status status_;
  bool rules_out_commit_;
};

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

// A pending result. Reading it blocks until it is ready, and may throw ClientError.
class Future {
 public:
  Future(const Library& library, FutureHandle* handle)
      : library_(&library), handle_(handle, library.future_destroy) {}

  // Waits without blocking the thread. A stop cancels the future, whose result is then an error.
  Task<> ready(std::stop_token stop);

  void wait();
  kv::Value value();

  // Appends the rows, without their keys' prefix. Returns whether the range may have more.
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
  // The transaction uses only keys that start with `key_prefix`. Callers leave that prefix out.
  ClientTransaction(const Database& database, std::string key_prefix);

  // These two settings persist across retries.
  void set_timeout(std::chrono::milliseconds timeout);
  void set_max_backoff(std::chrono::milliseconds backoff);

  // Starts an attempt whose reads don't see its own writes, and waits for its read version.
  void begin();

  kv::Value get(const std::string& key) override { return request(key).value(); }
  std::vector<kv::Value> get_many(std::span<const std::string> keys) override;
  std::vector<kv::KeyValue> scan(const kv::KeyRange& range, std::size_t limit,
                                 kv::Isolation isolation) override;
  Future request(const std::string& key);

  void write(const std::string& key, const kv::Value& value);
  Future commit();

  // The future is ready once the key's value differs from what this transaction sees. The
  // transaction must be committed, and `begin` must not have been called.
  Future watch(const std::string& key);

  // Backs off and resets the attempt. Throws if the error isn't retryable or the timeout has
  // passed.
  void prepare_retry(const ClientError& error);

  // Backs off and resets the attempt, as after a conflict.
  void back_off();

 private:
  void set_option(int option, std::int64_t value);
  std::string with_prefix(const std::string& key) const { return key_prefix_ + key; }

  const Library& library_;
  const std::string key_prefix_;
  Owned<TransactionHandle> handle_;
};

}  // namespace levee::fdb
