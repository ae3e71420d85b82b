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
  const Context context_;
  bool has_waited_ = false;
};

}  // namespace

std::unique_ptr<Part> make_writes_part(const Context& context) {
  return std::make_unique<WritesPart>(context);
}

}  // namespace levee::erasure
