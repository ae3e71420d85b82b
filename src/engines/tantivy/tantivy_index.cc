#include "engines/tantivy/tantivy_index.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include <absl/strings/str_join.h>
#include <cxx.h>
#include <spdlog/spdlog.h>
#include <tantivy_index.rs.h>

#include "base/blocking_pool.h"
#include "base/random.h"
#include "search/text/terms.h"

namespace levee::tantivy {
namespace {

using Names = std::vector<std::string>;

// On a busy core, commits get about a quarter of the time, and merges a tenth.
constexpr int kWriterNiceness = 5;
constexpr int kMergerNiceness = 10;

constexpr unsigned kLeastReaders = 4;
constexpr unsigned kMostReaders = 16;
constexpr auto kPauseAfterFailedMerge = std::chrono::seconds(10);

rust::Slice<const std::uint8_t> as_slice(std::string_view bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

template <class T>
rust::Slice<const T> slice_of(const std::vector<T>& all) {
  return {all.data(), all.size()};
}

std::string as_string(const rust::Vec<std::uint8_t>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Names as_strings(const rust::Vec<ffi::Bytes>& all) {
  Names strings;
  strings.reserve(all.size());
  for (const ffi::Bytes& each : all) {
    strings.push_back(as_string(each.bytes));
  }
  return strings;
}

std::vector<ffi::Text> as_texts(std::span<const std::string> names) {
  std::vector<ffi::Text> texts;
  texts.reserve(names.size());
  for (const std::string& name : names) {
    texts.push_back({as_slice(name)});
  }
  return texts;
}

ffi::Ids as_ids(search::IdRange range) {
  return {.oldest = number(range.oldest), .newest = number(range.newest)};
}

rust::Box<ffi::Changes> changes_of(std::span<const search::ChannelUpdate> updates) {
  rust::Box<ffi::Changes> changes = ffi::new_changes();

  for (const search::ChannelUpdate& update : updates) {
    changes->select(as_slice(account_of(update.channel)), as_slice(update.channel));
    if (update.replaced) {
      changes->remove(as_ids(*update.replaced));
    }
    for (const search::Deletion& deletion : update.deleted) {
      changes->remove(as_ids({deletion.id, deletion.id}));
    }
    for (const search::Document& document : update.added) {
      changes->add(number(document.id), document.author, as_slice(document.terms));
    }
    if (update.checkpoint) {
      changes->set_checkpoint(as_slice(*update.checkpoint));
    }
  }
  return changes;
}

rust::Box<ffi::Changes> changes_of(const messages::Subject& subject, messages::Version cutoff) {
  rust::Box<ffi::Changes> changes = ffi::new_changes();
  const ffi::Ids ids = as_ids({.newest = cutoff});

  if (subject.user) {
    changes->remove_author(*subject.user, as_slice(subject.account), ids);
  } else if (subject.channel.empty()) {
    changes->remove_account(as_slice(subject.account), ids);
  } else {
    changes->select(as_slice(account_of(subject.channel)), as_slice(subject.channel));
    changes->remove(ids);
    changes->set_checkpoint({});
  }
  return changes;
}

search::Hits find_in(const ffi::Engine& engine, const search::IndexQuery& query) {
  const std::size_t phrase_count = query.query.required.size() + query.query.excluded.size();
  std::vector<ffi::Phrase> phrases;
  Names joined;
  phrases.reserve(phrase_count);
  joined.reserve(phrase_count);  // The phrases point into it.

  for (const auto* list : {&query.query.required, &query.query.excluded}) {
    for (const search::Phrase& phrase : *list) {
      phrases.push_back({.terms = as_slice(joined.emplace_back(absl::StrJoin(phrase.terms, " "))),
                         .is_prefix = phrase.ends_with_prefix,
                         .is_excluded = list == &query.query.excluded});
    }
  }

  const std::vector<ffi::Text> channels = as_texts(query.channels);
  ffi::Query asked{.account = as_slice(query.account),
                   .channels = slice_of(channels),
                   .phrases = slice_of(phrases),
                   .ids = as_ids(query.ids),
                   .limit = query.limit};
  if (query.author) {
    asked.author = {query.author->data(), query.author->size()};
  }
  if (query.after && query.after->id <= query.ids.newest) {
    asked.ids.newest = number(query.after->id);
    asked.after_channel = as_slice(query.after->channel);
  }

  const ffi::Hits found = engine.find(asked);
  search::Hits hits{.index = search::IndexId{found.index}};
  hits.hits.reserve(found.hits.size());
  for (const ffi::Hit& hit : found.hits) {
    hits.hits.push_back({as_string(hit.channel), messages::MessageId{hit.id}});
  }
  return hits;
}

// Calls Rust, whose errors arrive as exceptions.
template <class Call, class Value = std::invoke_result_t<Call>>
Result<Value> attempt(const Call& call) {
  try {
    if constexpr (std::is_void_v<Value>) {
      call();
      return {};
    } else {
      return call();
    }
  } catch (const rust::Error& error) {
    return fail(Code::kUnavailable, "the search index failed: {}", error.what());
  }
}

// The only threads that call the engine, which starts none of its own.
class Threads {
 public:
  explicit Threads(const ffi::Engine& engine)
      : engine_(engine),
        merger_(1, kMergerNiceness),
        writer_(1, kWriterNiceness),
        feeder_(1, kWriterNiceness),
        readers_(std::clamp(std::thread::hardware_concurrency(), kLeastReaders, kMostReaders)) {}

  ~Threads() { engine_.close(); }

  BlockingPool& merger() { return merger_; }
  BlockingPool& writer() { return writer_; }
  BlockingPool& feeder() { return feeder_; }
  BlockingPool& readers() { return readers_; }

  // Has the writer write the full buffer. If that fails, the next commit tries again and reports
  // it.
  void start_flush() {
    writer_.post([this] {
      std::ignore = attempt([this] { engine_.flush(); });
      start_merging();
    });
  }

  // Has the merger do all merges that are due, one at a time so that an expunge gets its turns.
  void start_merging() {
    if (!is_merge_queued_.exchange(true)) {
      const TenantScope upkeep(TenantId::kNone);
      merger_.post([this] { merge(); });
    }
  }

 private:
  void merge() {
    is_merge_queued_ = false;
    if (std::chrono::steady_clock::now() < paused_until_) {
      return;
    }

    const Result<bool> has_merged = attempt([this] { return engine_.merge(); });
    if (!has_merged) {
      spdlog::warn("couldn't merge segments: {}", has_merged.error().message);
      paused_until_ = std::chrono::steady_clock::now() + kPauseAfterFailedMerge;
    } else if (*has_merged) {
      start_merging();
    }
  }

  const ffi::Engine& engine_;
  std::atomic<bool> is_merge_queued_ = false;
  std::chrono::steady_clock::time_point paused_until_;  // Only the merger uses it.

  BlockingPool merger_;
  BlockingPool writer_;
  BlockingPool feeder_;  // Fills one buffer while the writer writes the other.
  BlockingPool readers_;
};

class TantivyIndex final : public search::Index {
 public:
  explicit TantivyIndex(const Options& options)
      : engine_(ffi::new_engine(as_slice(options.folder.native()), options.memory_bytes,
                                search::kTermsVersion)) {}

  Task<Result<search::IndexId>> open() override {
    start_threads();
    return write([this] {
      const ffi::Opened opened = engine_->open(random_number() | 1U);
      if (!opened.damage.empty()) {
        spdlog::warn("the search index was unusable, and will be built again: {}",
                     std::string(opened.damage));
      }
      return search::IndexId{opened.index};
    });
  }

  Task<Result<>> apply(search::IndexId expected,
                       std::span<const search::ChannelUpdate> updates) override {
    start_threads();
    return run(&Threads::feeder, [this, expected, updates] {
      if (engine_->apply(std::to_underlying(expected), *changes_of(updates))) {
        threads_->start_flush();
      }
    });
  }

  Task<Result<>> commit() override {
    return write([this] { engine_->commit(); });
  }

  Task<Result<search::Hits>> find(const search::IndexQuery& query) override {
    return read([this, &query] { return find_in(*engine_, query); });
  }

  Task<Result<Names>> accounts(std::string_view after, std::size_t limit) override {
    return read([=, this] { return as_strings(engine_->accounts(as_slice(after), limit)); });
  }

  Task<Result<Names>> channels(std::string_view account, std::string_view after,
                               std::size_t limit) override {
    return read([=, this] {
      return as_strings(engine_->channels(as_slice(account), as_slice(after), limit));
    });
  }

  Task<Result<Names>> checkpoints(std::span<const std::string> channels) override {
    return read([this, channels] {
      const std::string_view account = channels.empty() ? "" : account_of(channels.front());
      return as_strings(engine_->checkpoints(as_slice(account), slice_of(as_texts(channels))));
    });
  }

  Task<Result<>> erase(const messages::Subject& subject, messages::Version cutoff) override {
    return write([this, &subject, cutoff] { engine_->erase(*changes_of(subject, cutoff)); });
  }

  Task<Result<>> expunge(std::stop_token stop) override {
    LEVEE_CO_TRY(co_await run(&Threads::merger, [this] { engine_->begin_expunge(); }));

    while (!stop.stop_requested()) {
      const bool has_more = LEVEE_CO_TRY(
          co_await run(&Threads::merger, [this] { return engine_->continue_expunge(); }));
      if (!has_more) {
        co_return Result<>();
      }
    }
    co_return fail(Code::kUnavailable, "the search index was stopped while it was being expunged");
  }

 private:
  void start_threads() {
    std::call_once(threads_started_, [this] {
      threads_.emplace(*engine_);
      has_threads_ = true;
    });
  }

  // While there is no index, the engine has nothing to wait for, and is called on the loop.
  template <class Call, class Value = std::invoke_result_t<Call>>
  Task<Result<Value>> run(BlockingPool& (Threads::*pool)(), Call call) {
    if (!has_threads_ && !engine_->may_exist()) {
      co_return attempt(call);
    }

    start_threads();
    std::optional<Result<Value>> result;
    co_await std::invoke(pool, *threads_).run([&] { result.emplace(attempt(call)); });
    co_return std::move(*result);
  }

  template <class Call, class Value = std::invoke_result_t<Call>>
  Task<Result<Value>> read(Call call) {
    return run(&Threads::readers, std::move(call));
  }

  template <class Call, class Value = std::invoke_result_t<Call>>
  Task<Result<Value>> write(Call call) {
    Result<Value> result = co_await run(&Threads::writer, std::move(call));
    if (has_threads_) {
      threads_->start_merging();
    }
    co_return result;
  }

  const rust::Box<ffi::Engine> engine_;

  std::once_flag threads_started_;
  std::atomic<bool> has_threads_ = false;
  std::optional<Threads> threads_;
};

}  // namespace

std::unique_ptr<search::Index> make_index(const Options& options) {
  return std::make_unique<TantivyIndex>(options);
}

}  // namespace levee::tantivy
