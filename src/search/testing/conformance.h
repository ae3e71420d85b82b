#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "base/testing/support.h"
#include "search/index.h"

namespace levee::search {

// A place for one test's index in some engine. It starts without one.
class IndexSite {
 public:
  virtual ~IndexSite() = default;

  // Each call opens the same data, after the index from the last call has been destroyed. To
  // destroy it without a commit is to crash.
  virtual std::unique_ptr<Index> open() = 0;

  // Deletes the index behind Levee's back, while no Index is open.
  virtual void lose() = 0;

  // Whether any file of the index holds the term. It skips the test if it can't read them.
  virtual bool files_hold(std::string_view term) = 0;
};

// Gives null where the engine isn't available, and the tests are then skipped.
using IndexSiteFactory = std::function<std::unique_ptr<IndexSite>()>;

// What every engine must pass: the contract of Index.
//
//   INSTANTIATE_TEST_SUITE_P(MyEngine, IndexConformance, testing::Values(make_site));
class IndexConformance : public ::testing::TestWithParam<IndexSiteFactory> {
 protected:
  void SetUp() override;

  // Destroys the index without a commit, and makes another on the same site.
  void restart();

  template <class T>
  T run(Task<T> task) {
    return block_on(loops_->at(calls_++ % loops_->size()), std::move(task));
  }

  // Opens the index, and applies the updates. `write` commits them too.
  void apply(const std::vector<ChannelUpdate>& updates);
  void write(const std::vector<ChannelUpdate>& updates);

  std::vector<Hit> find(const IndexQuery& query);
  std::vector<Hit> find_text(Query text);  // In the account "a".
  std::vector<std::string> checkpoints(const std::vector<std::string>& channels);

  std::unique_ptr<IndexSite> site_;
  std::unique_ptr<Loops> loops_;
  std::unique_ptr<Index> index_;

 private:
  std::size_t calls_ = 0;
};

void PrintTo(const Hit& hit, std::ostream* out);

}  // namespace levee::search
