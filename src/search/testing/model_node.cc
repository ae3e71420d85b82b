#include "search/testing/model_node.h"

#include <stdexcept>
#include <thread>

namespace levee::search {
namespace {

// The node's clock takes a tick for each pause of the test.
constexpr Duration kModelTick = std::chrono::milliseconds(20);
constexpr Duration kModelPause = std::chrono::milliseconds(1);
constexpr Duration kModelDeadline = std::chrono::minutes(2);

constexpr std::size_t kMaxModelHits = 1000;

class ControlledIndex final : public Index {
 public:
  using Names = Task<Result<std::vector<std::string>>>;

  ControlledIndex(std::unique_ptr<Index> index, IndexControls& controls, Clock& clock)
      : index_(std::move(index)), controls_(controls), clock_(clock) {}

  Task<Result<IndexId>> open() override {
    ++controls_.opens;
    return index_->open();
  }

  // A failure applies the first half, as the contract allows.
  Task<Result<>> apply(IndexId expected, std::span<const ChannelUpdate> updates) override {
    const std::string_view account = account_of(updates.front().channel);
    controls_.held_applies += controls_.is_held(account) ? 1 : 0;
    while (controls_.is_held(account)) {
      co_await clock_.sleep(kModelTick);
    }

    if (controls_.fails_writes) {
      if (updates.size() > 1) {
        LEVEE_CO_TRY(co_await index_->apply(expected, updates.first(updates.size() / 2)));
      }
      co_return is_down();
    }

    for (const ChannelUpdate& update : updates) {
      controls_.count(account, update.added.size());
    }
    co_return co_await index_->apply(expected, updates);
  }

  Task<Result<>> commit() override {
    if (controls_.fails_writes) {
      co_return is_down();
    }
    co_return co_await index_->commit();
  }

  // A real one can take half a minute, and the conformance suite tests that.
  Task<Result<>> expunge(std::stop_token /*stop*/) override {
    ++controls_.expunges;
    return commit();
  }

  Task<Result<Hits>> find(const IndexQuery& query) override { return index_->find(query); }
  Names accounts(std::string_view after, std::size_t limit) override {
    return index_->accounts(after, limit);
  }
  Names channels(std::string_view account, std::string_view after, std::size_t limit) override {
    return index_->channels(account, after, limit);
  }
  Names checkpoints(std::span<const std::string> names) override {
    return index_->checkpoints(names);
  }
  Task<Result<>> erase(const messages::Subject& subject, messages::Version cutoff) override {
    return index_->erase(subject, cutoff);
  }

 private:
  static Failure is_down() { return fail(Code::kUnavailable, "the test has cut off the index"); }

  const std::unique_ptr<Index> index_;
  IndexControls& controls_;
  Clock& clock_;
};

}  // namespace

void IndexControls::hold(std::string account) {
  const std::scoped_lock lock(mutex_);
  held_ = std::move(account);
}

bool IndexControls::is_held(std::string_view account) const {
  const std::scoped_lock lock(mutex_);
  return account == held_;
}

void IndexControls::count(std::string_view account, std::size_t documents) {
  const std::scoped_lock lock(mutex_);
  documents_[std::string(account)] += documents;
}

std::size_t IndexControls::documents_of(std::string_view account) const {
  const std::scoped_lock lock(mutex_);
  const auto found = documents_.find(account);
  return found == documents_.end() ? 0 : found->second;
}

void ModelNode::start_without_indexer() {
  loops_ = std::make_unique<Loops>(2);
  messages_ = std::make_unique<messages::Service>(store, *loops_, clock, metrics_,
                                                  messages::ServiceOptions());
}

void ModelNode::start() {
  start_without_indexer();
  index_ = std::make_unique<ControlledIndex>(site_.open(), controls, clock);

  const IndexerOptions options{.owns = owns,
                               .lineage = [this] { return lineage.load(); },
                               .buffer_bytes = buffer_bytes,
                               .scrub_within = scrub_within};
  indexer_ = std::make_unique<Indexer>(*messages_, *index_, *loops_, clock, metrics_, options);
  search_ = std::make_unique<Service>(*messages_, *index_, *indexer_);
  indexer_->start();
}

void ModelNode::crash() {
  controls.hold("");
  if (indexer_) {
    std::atomic<bool> has_stopped = false;
    const std::jthread stopper([&] {
      indexer_->stop();
      has_stopped = true;
    });
    wait_until([&] { return has_stopped.load(); });
  }
  if (loops_) {
    loops_->stop();
  }

  search_.reset();
  indexer_.reset();
  index_.reset();
  messages_.reset();
  loops_.reset();
}

void ModelNode::run(Task<> task) {
  std::atomic<bool> is_done = false;
  loops_->at(calls_++ % loops_->size()).spawn(std::move(task), [&is_done] { is_done = true; });
  wait_until([&] { return is_done.load(); });
}

void ModelNode::wait_until(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + kModelDeadline;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("the node didn't get there in time");
    }
    std::this_thread::sleep_for(kModelPause);
    clock.advance(kModelTick);
  }
}

// Coverage says nothing of the last second.
void ModelNode::settle(std::string_view account) {
  clock.advance(std::chrono::seconds(2));
  wait_until([&] { return run(indexer_->cover(account)).has_value(); });
}

void ModelNode::erase_from_index(const messages::Erasure& erasure) {
  wait_until([&] { return must(run(indexer_->erase(erasure))); });
}

messages::MessageId ModelNode::send(const std::string& channel, std::string content,
                                    std::string author) {
  messages::Send write{.message = {.author_id = std::move(author), .content = std::move(content)}};
  return must(run(messages_->write(channel, std::move(write)))).id;
}

std::vector<Hit> ModelNode::hits(const std::string& account, std::string_view text) {
  const IndexQuery query{
      .account = account, .query = widen_for_index(parse_query(text)), .limit = kMaxModelHits};
  return must(run(index_->find(query))).hits;
}

std::string ModelNode::checkpoint(const std::string& channel) {
  return must(run(index_->checkpoints({&channel, 1}))).front();
}

}  // namespace levee::search
