#pragma once

#include <gtest/gtest.h>

#include "search/testing/conformance.h"

namespace levee::search {

// Compares searches with a plain scan, through random writes, crashes and losses of the index. Each
// engine's test instantiates it. LEVEE_TEST_SEARCH_SEEDS asks for more seeds than the usual few.
class SearchModel : public ::testing::TestWithParam<IndexSiteFactory> {};

}  // namespace levee::search
