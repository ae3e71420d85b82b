#pragma once

#include <memory>

#include <gtest/gtest.h>

#include "search/testing/conformance.h"
#include "search/testing/model_node.h"

namespace levee::search {

// Tests the indexer and the service on a real index. Each engine's test instantiates it. Its main
// test compares searches with a plain scan, through random writes, crashes and losses of the index.
// LEVEE_TEST_SEARCH_SEEDS asks for more seeds than the usual few.
class SearchModel : public ::testing::TestWithParam<IndexSiteFactory> {
 protected:
  void SetUp() override {
    site_ = GetParam()();
    if (!site_) {
      GTEST_SKIP() << "the engine isn't available";
    }
    node_ = std::make_unique<ModelNode>(*site_);
  }

  std::unique_ptr<IndexSite> site_;
  std::unique_ptr<ModelNode> node_;  // It hasn't started.
};

}  // namespace levee::search
