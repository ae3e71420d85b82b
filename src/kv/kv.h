#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "base/result.h"
#include "base/task.h"

namespace levee::kv {

// FoundationDB's limits. They hold on every engine, so what works on one works on all.
inline constexpr std::size_t kMaxKeyBytes = 10'000;
inline constexpr std::size_t kMaxValueBytes = 100'000;
inline constexpr std::size_t kMaxTransactionBytes = 10'000'000;

using Value = std::optional<std::string>;

struct KeyValue {
  std::string key;
  std::string value;

  bool operator==(const KeyValue&) const = default;
};

// The keys from `begin` up to, but without, `end`.
struct KeyRange {
  std::string begin;
  std::string end;

  static KeyRange starting_with(const std::string& prefix);
};

// The smallest key that is greater than `key`.
std::string key_after(const std::string& key);

// The first rows of a range.
struct ScanChunk {
  std::vector<KeyValue> rows;
  std::optional<std::string> next;  // The key to continue from. None if the range has ended.
};

// A snapshot read sees the same data, but no other writer can conflict with it.
enum class Isolation { kSerializable, kSnapshot };

// Thrown inside a body to abandon it, by a read that fails or a record that makes no sense. The Kv
// catches it, so a body needs no error handling of its own. Nothing is written.
class Abort : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A snapshot of the database. Reads block, and throw Abort if they fail.
class Reader {
 public:
  virtual ~Reader() = default;

  virtual Value get(const std::string& key) = 0;

  // One value for each key, in one round trip.
  virtual std::vector<Value> get_many(std::span<const std::string> keys) = 0;

  // The first `limit` rows of the range. Fewer means that there are no more.
  virtual std::vector<KeyValue> scan(const KeyRange& range, std::size_t limit,
                                     Isolation isolation) = 0;

  // Visits the range in order, until it ends or `visit` returns false.
  void for_each(KeyRange range, const std::function<bool(const KeyValue&)>& visit);

  // Reads until the range ends or the rows have reached that size.
  ScanChunk scan_chunk(KeyRange range, std::size_t bytes);
};

// Buffers writes until the commit, on top of an engine's Reader. Reads see the buffered writes.
class Transaction final : public Reader {
 public:
  using Writes = std::map<std::string, Value>;  // No value means that the key is erased.

  explicit Transaction(Reader& stored) : stored_(stored) {}

  Value get(const std::string& key) override;
  std::vector<Value> get_many(std::span<const std::string> keys) override;
  std::vector<KeyValue> scan(const KeyRange& range, std::size_t limit,
                             Isolation isolation) override;

  // Fetches in one round trip what `get` will soon be asked for.
  void prefetch(std::vector<std::string> keys);

  // These throw Abort if a key, a value or the transaction exceeds its limit.
  void put(std::string key, std::string value);
  void erase(std::string key);

  const Writes& writes() const { return writes_; }

  // The bytes read and written so far: a measure of the work done.
  std::size_t bytes_touched() const { return bytes_read_ + bytes_written_; }

 private:
  void write(std::string key, Value value);

  Reader& stored_;
  Writes writes_;
  absl::flat_hash_map<std::string, Value> prefetched_;
  std::size_t bytes_read_ = 0;
  std::size_t bytes_written_ = 0;
};

// An ordered, transactional key-value store: all that the queue needs of a database. Thread-safe.
//
// A body is ordinary blocking code. It runs on a thread of the engine's choice while its caller is
// suspended, and it runs again from the start after a conflict.
class Kv {
 public:
  using Body = std::function<void(Transaction&)>;
  using Query = std::function<void(Reader&)>;

  virtual ~Kv() = default;

  // Commits the body's writes durably, all or none, as if nothing else ran meanwhile. After
  // kUnknown they may have landed, or may still land. After any other error they have not.
  virtual Task<Result<>> transact(Body body) = 0;

  // Runs the query on a snapshot that holds every transaction acknowledged before the call.
  virtual Task<Result<>> read(Query query) = 0;

  // Call this before writing about `bytes` of new data for the current tenant. While the engine
  // can't keep up with its writes, it delays the tenants that write much.
  virtual Task<> throttle(std::size_t /*bytes*/) { co_return; }

  // Whether the engine can't keep up with this database's own writes.
  virtual bool is_congested() const { return false; }

  // Whether other processes may write to this database.
  virtual bool is_shared() const = 0;

  // Returns once another process has made the key's value differ from `seen`, or on a stop. It may
  // also return earlier.
  virtual Task<> watch(std::string key, Value seen, std::stop_token stop) = 0;
};

}  // namespace levee::kv
