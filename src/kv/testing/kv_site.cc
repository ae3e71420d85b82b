#include "kv/testing/kv_site.h"

#include "kv/testing/memory_kv.h"

namespace levee::kv {
namespace {

class MemorySite final : public KvSite {
 public:
  std::unique_ptr<Kv> open(Clock& clock) override {
    return std::make_unique<MemoryKv>(database_, clock);
  }

 private:
  MemoryDatabase database_;
};

}  // namespace

std::unique_ptr<KvSite> make_memory_site() {
  return std::make_unique<MemorySite>();
}

void KvContract::reopen() {
  kv_.reset();
  kv_ = site_->open(clock_);
}

Value KvContract::stored_value(const std::string& key) {
  Value value;
  must(run(kv_->read([&](Reader& reader) { value = reader.get(key); })));
  return value;
}

}  // namespace levee::kv
