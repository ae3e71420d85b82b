#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/testing/manual_clock.h"
#include "messages/testing/memory_store.h"
#include "search/indexer/indexer.h"
#include "search/service.h"
#include "search/testing/conformance.h"

namespace levee::search {

// What a test can see of the calls to an index, and do to them. Thread-safe.
class IndexControls {
 public:
  // While it is held, the account's updates wait before they are applied.
  void hold(std::string account);
  bool is_held(std::string_view account) const;

  void count(std::string_view account, std::size_t documents);
  std::size_t documents_of(std::string_view account) const;

  std::atomic<bool> fails_writes = false;
  std::atomic<int> opens = 0;
  std::atomic<int> expunges = 0;
  std::atomic<int> held_applies = 0;

 private:
  mutable std::mutex mutex_;
  std::string held_;
  std::map<std::string, std::size_t, std::less<>> documents_;
};

// A node's message service, indexer and search service, on a store in memory and a real index. Its
// clock runs only while the test waits.
class ModelNode {
 public:
  explicit ModelNode(IndexSite& site) : site_(site) {}
  ~ModelNode() { crash(); }

  // Each of these needs a node that has crashed, or never started. The second is as a command that
  // works on a stopped store.
  void start();
  void start_without_indexer();

  // Commits nothing.
  void crash();

  template <class T>
  T run(Task<T> task) {
    std::optional<T> result;
    run(keep_result(std::move(task), result));
    return std::move(*result);
  }
  void run(Task<> task);

  // Throws if that takes far too long.
  void wait_until(const std::function<bool()>& holds);

  // Returns once the index claims to hold every write to the account so far.
  void settle(std::string_view account);

  void erase_from_index(const messages::Erasure& erasure);

  messages::MessageId send(const std::string& channel, std::string content, std::string author);

  // What the index itself gives for the account, without the store's correction.
  std::vector<Hit> hits(const std::string& account, std::string_view text = "");
  std::string checkpoint(const std::string& channel);

  messages::Service& messages() { return *messages_; }
  Indexer& indexer() { return *indexer_; }
  Service& search() { return *search_; }

  ManualClock clock;
  messages::MemoryStore store{clock, /*is_shared=*/false};
  IndexControls controls;
  std::atomic<std::uint64_t> lineage = 1;

  // These take effect at the next start.
  std::size_t buffer_bytes = 1 << 20;
  std::optional<Duration> scrub_within;
  messages::OwnsChannel owns = [](std::string_view /*channel*/) { return true; };

 private:
  IndexSite& site_;
  Metrics metrics_;
  std::size_t calls_ = 0;
  std::unique_ptr<Loops> loops_;
  std::unique_ptr<messages::Service> messages_;
  std::unique_ptr<Index> index_;
  std::unique_ptr<Indexer> indexer_;
  std::unique_ptr<Service> search_;
};

}  // namespace levee::search
