#pragma once

#include <functional>
#include <memory>

#include <gtest/gtest.h>

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "kv/kv.h"

namespace levee::kv {

// Storage for one test's data in some engine. It starts empty.
class KvSite {
 public:
  virtual ~KvSite() = default;

  // Each call opens the same data, after the Kv from the last call has been destroyed.
  virtual std::unique_ptr<Kv> open(Clock& clock) = 0;
};

using MakeKvSite = std::function<std::unique_ptr<KvSite>()>;

std::unique_ptr<KvSite> make_memory_site();

// The tests of the Kv interface, which every engine must pass.
//
//   INSTANTIATE_TEST_SUITE_P(MyEngine, KvContract, testing::Values(make_site));
class KvContract : public ::testing::TestWithParam<MakeKvSite> {
 protected:
  template <class T>
  T run(Task<T> task) {
    return run_to_end(loop_, std::move(task));
  }

  void reopen();
  Value stored_value(const std::string& key);

  ManualClock clock_;
  Loop loop_;
  std::unique_ptr<KvSite> site_ = GetParam()();
  std::unique_ptr<Kv> kv_ = site_->open(clock_);
};

}  // namespace levee::kv
