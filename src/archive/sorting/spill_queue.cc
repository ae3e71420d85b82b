#include "archive/sorting/spill_queue.h"

#include "base/bytes.h"

namespace levee::archive {

Result<> SpillQueue::add(std::string_view record) {
  constexpr std::size_t kMemoryBytes = 32 << 20;

  if (!sorter_) {
    sorter_ = std::make_unique<ExternalSorter>(kMemoryBytes);
  }
  return sorter_->add(ByteWriter().ascending(count_++).raw(record).view());
}

Result<> SpillQueue::drain(const std::function<Result<>(std::string_view record)>& visit) {
  const std::unique_ptr<ExternalSorter> sorter = std::move(sorter_);
  if (!sorter) {
    return {};
  }
  return sorter->drain(
      [&](std::string_view record) { return visit(record.substr(sizeof(count_))); });
}

}  // namespace levee::archive
