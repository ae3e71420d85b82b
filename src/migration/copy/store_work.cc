#include "migration/copy/store_work.h"

#include "base/offload.h"
#include "migration/routing/record.h"

namespace levee::migration {

using messages::ScanPage;
using messages::ScanRange;

namespace {

// An embedded store takes a large step as one ready-made file.
constexpr std::size_t kStepRecords = 4096;
constexpr std::size_t kEmbeddedStepRecords = 128 << 10;

RangeWork::Step step_over(const ScanPage& page) {
  RangeWork::Step step{.rest = page.rest};
  for (const messages::ChannelWrites& writes : page.writes) {
    step.records += writes.rows.size() + writes.changes.size() + writes.nonces.size();
    step.records += writes.side.size() + (writes.purge_before ? 1 : 0);
  }
  return step;
}

class CopyWork final : public RangeWork {
 public:
  CopyWork(StoreRoutePtr route, const ErasureFilter& erasures)
      : route_(std::move(route)), source_(*route_->primary), erasures_(erasures) {}

  Task<Result<std::vector<ScanRange>>> split(std::size_t wanted) override {
    return source_.split(wanted);
  }
  std::vector<ScanRange> subdivide(const ScanRange& range) const override {
    return source_.subdivide(range);
  }
  std::string describe(const ScanRange& range) const override { return source_.describe(range); }
  Task<Result<>> check_stores() override { return check_both_stores(*route_); }

  std::size_t best_step_size() const override {
    return route_->secondary->is_shared() ? kStepRecords : kEmbeddedStepRecords;
  }

  Task<Result<Step>> step(const ScanRange& range, std::size_t limit) override {
    ScanPage page = LEVEE_CO_TRY(co_await source_.scan(range, limit));
    LEVEE_CO_TRY(co_await erasures_.take_erased(page.writes));
    std::erase_if(page.writes, std::mem_fn(&messages::ChannelWrites::empty));
    if (!page.writes.empty()) {
      LEVEE_CO_TRY(co_await route_->secondary->load(page.writes));
    }

    const Step done = step_over(page);
    discard(done.records * sizeof(messages::Row), std::move(page));
    co_return done;
  }

 private:
  const StoreRoutePtr route_;
  Store& source_;
  const ErasureFilter& erasures_;
};

// A range here belongs to one of the two stores, and begins with a byte that says which.
// Checkpoints store that byte.
class VerifyWork final : public RangeWork {
 public:
  VerifyWork(StoreRoutePtr route, const ErasureFilter& erasures, Comparer& comparer)
      : route_(std::move(route)), erasures_(erasures), comparer_(comparer) {}

  Task<Result<std::vector<ScanRange>>> split(std::size_t wanted) override {
    std::vector<ScanRange> ranges;
    bool is_estimated = true;
    for (const char side : {kPrimary, kSecondary}) {
      const auto own = LEVEE_CO_TRY(co_await store(side).split(wanted));
      is_estimated = is_estimated && own.front().estimated_records > 0;
      std::ranges::copy(tagged(side, own), std::back_inserter(ranges));
    }

    // An estimate for one store alone would make the scan seem done halfway.
    for (ScanRange& range : ranges) {
      range.estimated_records *= is_estimated ? 1 : 0;
    }
    co_return ranges;
  }

  std::vector<ScanRange> subdivide(const ScanRange& range) const override {
    return tagged(side_of(range), store(side_of(range)).subdivide(untagged(range)));
  }

  std::string describe(const ScanRange& range) const override {
    const bool is_target = (side_of(range) == kPrimary) == route_->record.primary_is_target();
    return fmt::format("{} of {}", store(side_of(range)).describe(untagged(range)),
                       url_of(route_->record, is_target));
  }

  Task<Result<>> check_stores() override { return check_both_stores(*route_); }
  std::size_t best_step_size() const override { return kStepRecords; }

  Task<Result<Step>> step(const ScanRange& range, std::size_t limit) override {
    const char side = side_of(range);
    const ScanRange own = untagged(range);
    ScanPage page = LEVEE_CO_TRY(co_await store(side).scan(own, limit));
    LEVEE_CO_TRY(co_await comparer_.compare_page(*route_, page,
                                                 store(side == kPrimary ? kSecondary : kPrimary)));

    Step step = step_over(page);
    LEVEE_CO_TRY(co_await erasures_.drop_erased(page.writes, store(side)));
    if (step.rest) {
      step.rest->begin.insert(0, 1, side);
    }
    co_return step;
  }

 private:
  static constexpr char kPrimary = 't';
  static constexpr char kSecondary = 'm';

  static char side_of(const ScanRange& range) { return range.begin.front(); }
  static ScanRange untagged(const ScanRange& range) { return {range.begin.substr(1), range.end}; }

  static std::vector<ScanRange> tagged(char side, std::vector<ScanRange> ranges) {
    for (ScanRange& range : ranges) {
      range.begin.insert(0, 1, side);
    }
    return ranges;
  }

  Store& store(char side) const { return side == kPrimary ? *route_->primary : *route_->secondary; }

  const StoreRoutePtr route_;
  const ErasureFilter& erasures_;
  Comparer& comparer_;
};

}  // namespace

std::unique_ptr<RangeWork> copy_work(StoreRoutePtr route, const ErasureFilter& erasures) {
  return std::make_unique<CopyWork>(std::move(route), erasures);
}

std::unique_ptr<RangeWork> verify_work(StoreRoutePtr route, const ErasureFilter& erasures,
                                       Comparer& comparer) {
  return std::make_unique<VerifyWork>(std::move(route), erasures, comparer);
}

Task<Result<>> check_both_stores(const StoreRoute& route) {
  for (const bool is_primary : {true, false}) {
    const std::string& url = url_of(route.record, is_primary == route.record.primary_is_target());
    Store* store = is_primary ? route.primary : route.secondary;
    if (store == nullptr) {
      co_return fail(Code::kUnavailable, "{} hasn't been reached", url);
    }
    if (const Result<MigrationRecord> record = co_await read_record(*store); !record) {
      co_return fail(Code::kUnavailable, "{} isn't answering: {}", url, record.error().message);
    }
  }
  co_return Result<>();
}

}  // namespace levee::migration
