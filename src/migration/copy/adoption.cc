#include "migration/copy/adoption.h"

namespace levee::migration {

using messages::ScanRange;

namespace {

class AdoptionWork final : public RangeWork {
 public:
  AdoptionWork(Adoption adoption, Loops& loops, Clock& clock)
      : adoption_(std::move(adoption)),
        table_(adoption_.table),
        scan_(*this, adoption_.scan, loops, clock) {}

  Task<Result<v1::MigrationStatus::Work>> run() {
    LEVEE_CO_TRY(co_await scan_.run({}));
    co_return scan_.status(adoption_.retry_command);
  }

  Task<Result<std::vector<ScanRange>>> split(std::size_t wanted) override {
    return table_.split(wanted);
  }
  std::vector<ScanRange> subdivide(const ScanRange& range) const override {
    return table_.subdivide(range);
  }
  std::string describe(const ScanRange& range) const override { return table_.describe(range); }
  std::size_t best_step_size() const override { return kAdoptedRowsAtOnce; }

  Task<Result<>> check_stores() override {
    LEVEE_CO_TRY(co_await table_.ping());
    co_return co_await store_and_report({});
  }

  Task<Result<Step>> step(const ScanRange& range, std::size_t limit) override {
    const messages::ForeignTable::Page page = LEVEE_CO_TRY(co_await table_.read(range, limit));
    if (!page.rows.empty()) {
      LEVEE_CO_TRY(co_await store_and_report(page.rows));
    }
    co_return Step{page.rows.size(), page.rest};
  }

 private:
  static constexpr std::size_t kAdoptedRowsAtOnce = 1000;

  Task<Result<>> store_and_report(std::span<const messages::ForeignTable::Row> rows) {
    const v1::MigrationStatus::Work status = scan_.status(adoption_.retry_command);

    Result<> stored;
    co_await writer_.run([&] {
      stored = adoption_.store_rows(rows);
      adoption_.on_progress(status);
    });
    co_return stored;
  }

  const Adoption adoption_;
  messages::ForeignTable& table_;
  ParallelScan scan_;
  BlockingPool writer_{1};
};

}  // namespace

Result<v1::MigrationStatus::Work> adopt(Adoption adoption) {
  SystemClock clock;
  Loops loops(1);  // With one, the steps run on the job's own loop, and may ask for its status.
  AdoptionWork work(std::move(adoption), loops, clock);
  return block_on(loops.at(0), work.run());
}

}  // namespace levee::migration
