#include "engines/opensearch/opensearch_index.h"

#include <chrono>
#include <functional>

#include "base/blocking_pool.h"
#include "base/either_stop.h"
#include "base/file.h"
#include "base/text.h"
#include "engines/opensearch/catalog.h"
#include "engines/opensearch/expunge.h"
#include "engines/opensearch/reads.h"
#include "engines/opensearch/writes.h"

namespace levee::opensearch {
namespace {

using search::IndexId;
using NameList = std::vector<std::string>;

// The threads for one kind of call, so that no kind waits behind a slower one.
struct Lane {
  BlockingPool threads;
  std::chrono::seconds timeout;  // For the wait for a thread, and for each request.
};

class OpenSearchIndex final : public search::Index {
 public:
  OpenSearchIndex(Location location, std::string authorities, std::stop_token shutdown)
      : client_(std::move(location), std::move(authorities)), shutdown_(std::move(shutdown)) {}

  // The refresh shows what an earlier process had applied before it crashed.
  Task<Result<IndexId>> open() override {
    return call<IndexId>(indexing_, [this](const Endpoint& index) -> Result<IndexId> {
      const IndexId id = LEVEE_TRY(catalog_.look_up_or_create(index));
      LEVEE_TRY(refresh(alias_of(index, id)));
      return id;
    });
  }

  Task<Result<>> apply(IndexId expected, std::span<const search::ChannelUpdate> updates) override {
    return call<void>(indexing_, [expected, updates](const Endpoint& index) {
      return apply_updates(alias_of(index, expected), updates);
    });
  }

  Task<Result<>> commit() override {
    return call_if_created<void>(indexing_,
                                 [](const Endpoint& alias, IndexId) { return refresh(alias); });
  }

  Task<Result<search::Hits>> find(const search::IndexQuery& query) override {
    return call_if_created<search::Hits>(
        searches_, [&query](const Endpoint& alias, IndexId id) -> Result<search::Hits> {
          return search::Hits{LEVEE_TRY(find_hits(alias, query)), id};
        });
  }

  Task<Result<NameList>> accounts(std::string_view after, std::size_t limit) override {
    return call_if_created<NameList>(upkeep_, [=](const Endpoint& alias, IndexId) {
      return list_values(alias, {}, "account", after, limit);
    });
  }

  Task<Result<NameList>> channels(std::string_view account, std::string_view after,
                                  std::size_t limit) override {
    return call_if_created<NameList>(indexing_, [=](const Endpoint& alias, IndexId) {
      return list_values(alias, {account}, "channel", after, limit);
    });
  }

  Task<Result<NameList>> checkpoints(std::span<const std::string> channels) override {
    NameList found = LEVEE_CO_TRY(co_await call_if_created<NameList>(
        indexing_,
        [channels](const Endpoint& alias, IndexId) { return read_checkpoints(alias, channels); }));
    found.resize(channels.size());
    co_return found;
  }

  Task<Result<>> erase(const messages::Subject& subject, messages::Version cutoff) override {
    return call_if_created<void>(upkeep_, [&subject, cutoff](const Endpoint& alias, IndexId) {
      return erase_subject(alias, subject, cutoff);
    });
  }

  Task<Result<>> expunge(std::stop_token stop) override {
    return call_if_created<void>(
        upkeep_, [](const Endpoint& alias, IndexId) { return expunge_deleted(alias); },
        std::move(stop));
  }

 private:
  template <class T>
  using Work = std::function<Result<T>(const Endpoint& index)>;

  template <class T>
  using AliasWork = std::function<Result<T>(const Endpoint& alias, IndexId id)>;

  // Runs `work` on one of the lane's threads.
  template <class T>
  Task<Result<T>> call(Lane& lane, Work<T> work, std::stop_token stop = {}) {
    const EitherStop either(shutdown_, stop);
    const Endpoint index{client_, client_.location().index, lane.timeout, either.token()};
    const auto deadline = std::chrono::steady_clock::now() + lane.timeout;

    Result<T> result = fail(Code::kUnavailable, "earlier requests have taken all the connections");
    co_await lane.threads.run([&] {
      try {
        if (std::chrono::steady_clock::now() < deadline) {
          result = work(index);
        }
      } catch (const std::exception&) {
        result = fail(Code::kUnavailable, "its reply isn't one that OpenSearch 2 gives");
      }
    });

    if (!result) {
      co_return fail(Code::kUnavailable, "OpenSearch at {}: {}", client_.location().origin,
                     result.error().message);
    }
    co_return result;
  }

  // The same, on whichever index there now is. Without one, the result is empty.
  template <class T>
  Task<Result<T>> call_if_created(Lane& lane, AliasWork<T> work, std::stop_token stop = {}) {
    auto on_alias = [this, work = std::move(work)](const Endpoint& index) -> Result<T> {
      if (const std::optional<IndexId> id = catalog_.last_found()) {
        Result<T> result = work(alias_of(index, *id), *id);
        if (result || result.error().code != Code::kNotFound) {
          return result;
        }
      }

      const std::optional<IndexId> id = LEVEE_TRY(catalog_.look_up(index));
      return id ? work(alias_of(index, *id), *id) : Result<T>();
    };
    return call<T>(lane, std::move(on_alias), std::move(stop));
  }

  HttpClient client_;
  const std::stop_token shutdown_;
  Catalog catalog_;

  Lane searches_{.threads = BlockingPool(16), .timeout = std::chrono::seconds(10)};
  Lane indexing_{.threads = BlockingPool(4), .timeout = std::chrono::seconds(30)};
  Lane upkeep_{.threads = BlockingPool(4), .timeout = std::chrono::seconds(120)};
};

}  // namespace

Result<std::unique_ptr<search::Index>> make_index(Options options) {
  Location location = LEVEE_TRY(parse_location(options.url));

  std::string authorities;
  if (!options.ca_file.empty()) {
    authorities = LEVEE_TRY(read_small_file("--search-tls-ca", options.ca_file));
    if (!authorities.contains("-----BEGIN CERTIFICATE-----")) {
      return invalid("--search-tls-ca {} holds no certificate in PEM", quote(options.ca_file));
    }
  }
  return std::make_unique<OpenSearchIndex>(std::move(location), std::move(authorities),
                                           std::move(options.shutdown));
}

}  // namespace levee::opensearch
