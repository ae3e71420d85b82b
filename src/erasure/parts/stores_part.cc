#include <algorithm>

#include "erasure/parts/parts.h"
#include "erasure/sweep.h"

namespace levee::erasure {
namespace {

Task<Step> describe_remainders(const Stores& stores) {
  v1::ErasureStep step = blank_step(/*is_last=*/true);

  for (const std::shared_ptr<messages::MessageStore>& store : stores.all) {
    if (const auto remainder = LEVEE_CO_TRY(co_await store->remainder())) {
      v1::Unreached& place = *step.add_unreached();
      place.set_kind(v1::Unreached::KIND_ENGINE);
      place.set_location(remainder->location);
      place.set_detail(remainder->detail);
      if (remainder->command) {
        place.set_command(*remainder->command);
      }
    }
  }

  if (stores.is_migrating) {
    v1::Unreached& place = *step.add_unreached();
    place.set_kind(v1::Unreached::KIND_COPY);
    place.set_location(stores.primary_url);
    place.set_detail(
        "A migration was running. Until it ends, its checkpoints and its nodes' journals may hold "
        "a few keys, which have names but no text.");
  }
  co_return step;
}

class StoresPart final : public Part {
 public:
  explicit StoresPart(const Context& context) : context_(context) {}

  std::string_view name() const override { return "stores"; }
  v1::Erasure::State state() const override { return v1::Erasure::STATE_SCRUBBING; }

  Task<Step> step(Progress progress) override {
    const Stores stores = LEVEE_CO_TRY(co_await context_.deployment.stores());

    // A node that hasn't yet seen the seal could copy a record back behind the sweep.
    const bool is_shared = std::ranges::any_of(stores.all, &messages::MessageStore::is_shared);
    if (is_shared && !std::exchange(has_waited_, true)) {
      progress.pause = messages::kPolicyLease;
      co_return blank_step(/*is_last=*/false);
    }

    if (stores.all != stores_) {
      LEVEE_CO_TRY(co_await begin_sweeps(stores));
    }
    if (!sweeps_.empty()) {
      if (LEVEE_CO_TRY(co_await sweeps_.back()->step())) {
        sweeps_.pop_back();
      }
      co_return blank_step(/*is_last=*/false);
    }

    LEVEE_CO_TRY(co_await settle(stores));
    co_return co_await describe_remainders(stores);
  }

 private:
  Task<Result<>> settle(const Stores& stores) const {
    if (stores.is_migrating && stores.all.size() == 1) {
      co_return fail(Code::kUnavailable, "the migration's other store can't be reached");
    }
    co_return co_await context_.deployment.settle_migration();
  }

  Task<Result<>> begin_sweeps(const Stores& stores) {
    LEVEE_CO_TRY(co_await settle(stores));
    const messages::PoliciesPtr policies = LEVEE_CO_TRY(co_await context_.messages.policies());
    const auto orphans = stores.is_migrating ? Sweep::Orphans::kKept : Sweep::Orphans::kDropped;

    stores_ = stores.all;
    sweeps_.clear();
    for (const std::shared_ptr<messages::MessageStore>& store : stores_) {
      sweeps_.push_back(std::make_unique<Sweep>(store, policies, orphans));
    }
    co_return Result<>();
  }

  const Context context_;
  bool has_waited_ = false;

  // The sweeps begin again whenever the stores change.
  std::vector<std::shared_ptr<messages::MessageStore>> stores_;
  std::vector<std::unique_ptr<Sweep>> sweeps_;  // Those that haven't ended.
};

}  // namespace

std::unique_ptr<Part> make_stores_part(const Context& context) {
  return std::make_unique<StoresPart>(context);
}

}  // namespace levee::erasure
