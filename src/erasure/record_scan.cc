#include "erasure/record_scan.h"

#include "messages/policy/policies.h"

namespace levee::erasure {
namespace {

constexpr std::size_t kRecordsPerScanPage = 512;

}  // namespace

Task<Result<std::vector<messages::ChannelWrites>>> RecordScan::read() {
  if (!ranges_) {
    ranges_ = LEVEE_CO_TRY(co_await store_->sweep_ranges());
  }
  rest_.clear();
  if (ranges_->empty()) {
    co_return std::vector<messages::ChannelWrites>();
  }

  Result<messages::ScanPage> page = co_await store_->scan(ranges_->back(), kRecordsPerScanPage);
  if (page) {
    if (page->rest) {
      rest_.push_back(std::move(*page->rest));
    }
    co_return std::move(page->writes);
  }

  // A cluster aborts a read that meets too many tombstones, such as an earlier sweep's. But a store
  // that is down says nothing about the range.
  LEVEE_CO_TRY(co_await store_->purged_before(messages::kPolicyChannel));
  rest_ = store_->subdivide(ranges_->back());
  if (rest_.empty()) {
    co_return Failure(std::move(page).error());
  }
  co_return std::vector<messages::ChannelWrites>();
}

bool RecordScan::advance() {
  if (!ranges_->empty()) {
    ranges_->pop_back();
  }
  ranges_->insert(ranges_->end(), rest_.begin(), rest_.end());
  return ranges_->empty();
}

}  // namespace levee::erasure
