#include <algorithm>

#include "erasure/parts/parts.h"

namespace levee::erasure {
namespace {

// For the writes that drew their IDs just before the cutoff.
constexpr Duration kCutoffMargin = std::chrono::milliseconds(100);

// A cutoff that is further ahead only shows that the clock has been set back.
constexpr Duration kLongestWaitForCutoff = std::chrono::seconds(5);

class WritesPart final : public Part {
 public:
  explicit WritesPart(const Context& context) : context_(context) {}

  std::string_view name() const override { return "writes"; }
  v1::Erasure::State state() const override { return v1::Erasure::STATE_RUNNING; }

  Task<Step> step(Progress progress) override {
    const messages::Erasure& erasure = progress.erasure;
    if (!std::exchange(has_waited_, true)) {
      const Duration left = time_of(erasure.cutoff) + kCutoffMargin - context_.clock.now();
      progress.pause = std::clamp(left, Duration(0), kLongestWaitForCutoff);
      co_return blank_step(/*is_last=*/false);
    }

    if (!is_settled_) {
      is_settled_ = LEVEE_CO_TRY(co_await have_turns_ended(erasure.cutoff));
      if (!is_settled_) {
        progress.pause = kCutoffMargin;
        co_return blank_step(/*is_last=*/false);
      }
    }

    const messages::ListQuery query{.after = progress.cursor};
    auto page = LEVEE_CO_TRY(co_await context_.messages.unfinished_channels(query));

    std::vector<Turn> turns;
    for (std::string& channel : page.items) {
      if (erasure.subject.reaches(channel)) {
        turns.push_back({std::move(channel), {.cutoff = erasure.cutoff}});
      }
    }
    LEVEE_CO_TRY(co_await take_turns(context_.deployment, std::move(turns)));

    progress.cursor = page.cursor.value_or("");
    co_return blank_step(/*is_last=*/!page.cursor);
  }

 private:
  // Those that may have drawn an ID up to the cutoff. A shared store can't tell, so there the next
  // part waits for each channel's turn.
  Task<Result<bool>> have_turns_ended(messages::Version cutoff) const {
    const Stores stores = LEVEE_CO_TRY(co_await context_.deployment.stores());
    if (stores.all.front()->is_shared()) {
      co_return true;
    }

    // The cutoff of an erasure that a restore applies may be above all that the store has.
    const messages::Version newest = LEVEE_CO_TRY(co_await context_.messages.high_water(""));
    const messages::Version settled = LEVEE_CO_TRY(co_await context_.messages.settled());
    co_return settled >= std::min(cutoff, newest);
  }

  const Context context_;
  bool has_waited_ = false;
  bool is_settled_ = false;
};

}  // namespace

std::unique_ptr<Part> make_writes_part(const Context& context) {
  return std::make_unique<WritesPart>(context);
}

}  // namespace levee::erasure
