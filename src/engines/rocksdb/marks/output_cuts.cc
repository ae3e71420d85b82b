#include "engines/rocksdb/marks/output_cuts.h"

#include <algorithm>

namespace levee::rocks {
namespace {

constexpr const char* kOutputCutsName = "levee.OutputCuts";

thread_local std::span<const std::string> current_cuts;

class CuttingPartitioner final : public rocksdb::SstPartitioner {
 public:
  explicit CuttingPartitioner(std::span<const std::string> cuts) : cuts_(cuts) {}

  const char* Name() const override { return kOutputCutsName; }

  rocksdb::PartitionerResult ShouldPartition(const rocksdb::PartitionerRequest& request) override {
    const auto next = std::ranges::lower_bound(cuts_, request.prev_user_key->ToStringView());
    const bool is_passed = next != cuts_.end() && *next < request.current_user_key->ToStringView();
    return is_passed ? rocksdb::kRequired : rocksdb::kNotRequired;
  }

  bool CanDoTrivialMove(const rocksdb::Slice& /*smallest*/,
                        const rocksdb::Slice& /*largest*/) override {
    return false;
  }

 private:
  std::span<const std::string> cuts_;
};

class CuttingPartitionerFactory final : public rocksdb::SstPartitionerFactory {
 public:
  const char* Name() const override { return kOutputCutsName; }

  std::unique_ptr<rocksdb::SstPartitioner> CreatePartitioner(
      const rocksdb::SstPartitioner::Context& /*context*/) const override {
    return current_cuts.empty() ? nullptr : std::make_unique<CuttingPartitioner>(current_cuts);
  }
};

}  // namespace

OutputCutsScope::OutputCutsScope(std::span<const std::string> keys) {
  current_cuts = keys;
}

OutputCutsScope::~OutputCutsScope() {
  current_cuts = {};
}

std::shared_ptr<rocksdb::SstPartitionerFactory> obey_output_cuts() {
  return std::make_shared<CuttingPartitionerFactory>();
}

}  // namespace levee::rocks
