#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"

namespace levee::fdb {

// The client library's opaque objects.
struct DatabaseHandle;
struct TransactionHandle;
struct FutureHandle;

// One of FoundationDB's error codes, or zero for success.
using Status = int;

// A row of a range as the library lays it out: in 24 bytes, without padding.
struct [[gnu::packed]] RawRow {
  const char* key;
  int key_size;
  const char* value;
  int value_size;
};

// The functions of libfdb_c that Levee calls, as of API version 710. Each one's C name is `fdb_`
// and its name here. Booleans are ints.
struct Library {
  using FutureCallback = void (*)(FutureHandle* future, void* argument);

  Status (*select_api_version_impl)(int wanted, int declared);
  Status (*setup_network)();
  Status (*run_network)();
  Status (*stop_network)();

  const char* (*get_error)(Status status);
  int (*error_predicate)(int predicate, Status status);

  Status (*create_database)(const char* cluster_file, DatabaseHandle** database);
  Status (*database_create_transaction)(DatabaseHandle*, TransactionHandle** transaction);
  void (*database_destroy)(DatabaseHandle*);

  Status (*transaction_set_option)(TransactionHandle*, int option, const void* value, int size);
  FutureHandle* (*transaction_get_read_version)(TransactionHandle*);
  FutureHandle* (*transaction_get)(TransactionHandle*, const char* key, int size, int at_snapshot);
  FutureHandle* (*transaction_get_range)(TransactionHandle*,  //
                                         const char* begin, int begin_size, int begin_or_equal,
                                         int begin_offset,  //
                                         const char* end, int end_size, int end_or_equal,
                                         int end_offset,  //
                                         int row_limit, int byte_limit, int streaming_mode,
                                         int iteration, int at_snapshot, int in_reverse);
  void (*transaction_set)(TransactionHandle*, const char* key, int key_size, const char* value,
                          int value_size);
  void (*transaction_clear)(TransactionHandle*, const char* key, int size);
  FutureHandle* (*transaction_watch)(TransactionHandle*, const char* key, int size);
  FutureHandle* (*transaction_commit)(TransactionHandle*);
  FutureHandle* (*transaction_on_error)(TransactionHandle*, Status status);
  void (*transaction_destroy)(TransactionHandle*);

  Status (*future_block_until_ready)(FutureHandle*);
  Status (*future_set_callback)(FutureHandle*, FutureCallback callback, void* argument);
  Status (*future_get_error)(FutureHandle*);
  Status (*future_get_value)(FutureHandle*, int* is_present, const char** value, int* size);
  Status (*future_get_keyvalue_array)(FutureHandle*, const RawRow** rows, int* count,
                                      int* has_more);
  void (*future_cancel)(FutureHandle*);
  void (*future_destroy)(FutureHandle*);
};

// Finds the functions in a file, which is searched for as any shared library is. It stays loaded.
Result<Library> load_library(const std::string& file);

// The process's libfdb_c. The first call loads it and starts its network thread, which runs until
// the process exits: the library can't start it twice. Thread-safe.
const Result<Library>& running_library();

}  // namespace levee::fdb
