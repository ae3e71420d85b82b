#include "engines/fdb/client.h"

#include <bit>
#include <limits>

#include "base/text.h"

namespace levee::fdb {
namespace {

constexpr Status kNotCommitted = 1020;
constexpr Status kTimedOut = 1031;
constexpr Status kTransactionTooLarge = 2101;
constexpr Status kKeyTooLarge = 2102;

constexpr int kIsRetryableAndNotCommitted = 50'002;

constexpr int kOptionNoReadYourWrites = 51;
constexpr int kOptionTimeout = 500;
constexpr int kOptionMaxRetryDelay = 502;

constexpr int kStreamExactRows = 0;

// A range's ends are selectors. These make one mean "the first key at or after this one".
constexpr int kOrEqual = 0;
constexpr int kOffset = 1;

void check(const Library& library, Status status) {
  if (status != 0) {
    throw ClientError(library, status);
  }
}

}  // namespace

ClientError::ClientError(const Library& library, Status status)
    : Abort(fmt::format("{} (error {})", library.get_error(status), status)),
      status_(status),
      rules_out_commit_(library.error_predicate(kIsRetryableAndNotCommitted, status) != 0 ||
                        status == kTransactionTooLarge || status == kKeyTooLarge) {}

bool ClientError::is_conflict() const {
  return status_ == kNotCommitted;
}

bool ClientError::is_timeout() const {
  return status_ == kTimedOut;
}

Task<> Future::ready(std::stop_token stop) {
  const std::stop_callback on_stop(stop, [this] { library_->future_cancel(handle_.get()); });

  co_await suspend([this](Callback resume) {
    // The library calls this once, on any thread. The task may end before it has returned.
    const auto call = [](FutureHandle* /*future*/, void* argument) {
      const std::unique_ptr<Callback> callback(static_cast<Callback*>(argument));
      (*callback)();
    };
    auto* const argument = new Callback(std::move(resume));
    LEVEE_CHECK(library_->future_set_callback(handle_.get(), call, argument) == 0);
  });
}

void Future::wait() {
  check(*library_, library_->future_block_until_ready(handle_.get()));
  check(*library_, library_->future_get_error(handle_.get()));
}

kv::Value Future::value() {
  wait();

  int is_present = 0;
  const char* bytes = nullptr;
  int size = 0;
  check(*library_, library_->future_get_value(handle_.get(), &is_present, &bytes, &size));
  return is_present != 0 ? kv::Value(std::string_view(bytes, size)) : std::nullopt;
}

bool Future::append_rows(std::vector<kv::KeyValue>& rows, std::size_t prefix_size) {
  wait();

  const RawRow* first = nullptr;
  int count = 0;
  int has_more = 0;
  check(*library_, library_->future_get_keyvalue_array(handle_.get(), &first, &count, &has_more));

  for (const RawRow& row : std::span(first, count)) {
    const std::string_view key(row.key, row.key_size);
    const std::string_view value(row.value, row.value_size);
    rows.push_back({std::string(key.substr(prefix_size)), std::string(value)});
  }
  return has_more != 0;
}

Result<Database> Database::connect(const std::string& cluster_file) {
  const Result<Library>& library = running_library();
  if (!library) {
    return Failure(library.error());
  }

  DatabaseHandle* handle = nullptr;
  if (const Status status = library->create_database(cluster_file.c_str(), &handle)) {
    return invalid("{} is not a FoundationDB cluster file: {}", printable(cluster_file),
                   library->get_error(status));
  }
  return Database(*library, handle);
}

ClientTransaction::ClientTransaction(const Database& database, std::string key_prefix)
    : library_(*database.library_),
      key_prefix_(std::move(key_prefix)),
      handle_(nullptr, library_.transaction_destroy) {
  TransactionHandle* handle = nullptr;
  check(library_, library_.database_create_transaction(database.handle_.get(), &handle));
  handle_.reset(handle);
}

void ClientTransaction::set_timeout(std::chrono::milliseconds timeout) {
  // Zero would mean never.
  set_option(kOptionTimeout, std::max<std::int64_t>(timeout.count(), 1));
}

void ClientTransaction::set_max_backoff(std::chrono::milliseconds backoff) {
  set_option(kOptionMaxRetryDelay, backoff.count());
}

void ClientTransaction::set_option(int option, std::int64_t value) {
  static_assert(std::endian::native == std::endian::little);
  check(library_, library_.transaction_set_option(handle_.get(), option, &value, sizeof(value)));
}

void ClientTransaction::begin() {
  check(library_,
        library_.transaction_set_option(handle_.get(), kOptionNoReadYourWrites, nullptr, 0));
  Future(library_, library_.transaction_get_read_version(handle_.get())).wait();
}

Future ClientTransaction::request(const std::string& key) {
  const std::string full_key = with_prefix(key);
  return {library_, library_.transaction_get(handle_.get(), full_key.data(), full_key.size(),
                                             /*at_snapshot=*/0)};
}

std::vector<kv::Value> ClientTransaction::get_many(std::span<const std::string> keys) {
  std::vector<Future> futures;
  futures.reserve(keys.size());
  for (const std::string& key : keys) {
    futures.push_back(request(key));
  }

  std::vector<kv::Value> values;
  values.reserve(keys.size());
  for (Future& future : futures) {
    values.push_back(future.value());
  }
  return values;
}

std::vector<kv::KeyValue> ClientTransaction::scan(const kv::KeyRange& range, std::size_t limit,
                                                  kv::Isolation isolation) {
  const std::string end = with_prefix(range.end);
  const int at_snapshot = isolation == kv::Isolation::kSnapshot ? 1 : 0;

  std::vector<kv::KeyValue> rows;
  for (bool has_more = range.begin < range.end; has_more && rows.size() < limit;) {
    const std::string begin =
        with_prefix(rows.empty() ? range.begin : kv::key_after(rows.back().key));
    const int wanted = std::min<std::size_t>(limit - rows.size(), std::numeric_limits<int>::max());

    Future batch(library_, library_.transaction_get_range(
                               handle_.get(), begin.data(), begin.size(), kOrEqual, kOffset,
                               end.data(), end.size(), kOrEqual, kOffset, wanted, /*byte_limit=*/0,
                               kStreamExactRows, /*iteration=*/0, at_snapshot, /*in_reverse=*/0));
    has_more = batch.append_rows(rows, key_prefix_.size());
  }
  return rows;
}

void ClientTransaction::write(const std::string& key, const kv::Value& value) {
  const std::string full_key = with_prefix(key);
  if (value) {
    library_.transaction_set(handle_.get(), full_key.data(), full_key.size(), value->data(),
                             value->size());
  } else {
    library_.transaction_clear(handle_.get(), full_key.data(), full_key.size());
  }
}

Future ClientTransaction::commit() {
  return {library_, library_.transaction_commit(handle_.get())};
}

Future ClientTransaction::watch(const std::string& key) {
  const std::string full_key = with_prefix(key);
  return {library_, library_.transaction_watch(handle_.get(), full_key.data(), full_key.size())};
}

void ClientTransaction::prepare_retry(const ClientError& error) {
  Future(library_, library_.transaction_on_error(handle_.get(), error.status())).wait();
}

void ClientTransaction::back_off() {
  prepare_retry(ClientError(library_, kNotCommitted));
}

}  // namespace levee::fdb
