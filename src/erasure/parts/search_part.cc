#include "erasure/parts/parts.h"

namespace levee::erasure {
namespace {

constexpr Duration kIndexPollInterval = std::chrono::milliseconds(50);

class SearchPart final : public Part {
 public:
  explicit SearchPart(Deployment& deployment) : deployment_(deployment) {}

  std::string_view name() const override { return "search"; }
  v1::Erasure::State state() const override { return v1::Erasure::STATE_SCRUBBING; }

  Task<Step> step(Progress progress) override {
    const Result<bool> is_erased =
        co_await deployment_.erase_from_index(progress.erasure, progress.cursor);
    if (is_erased.value_or(false)) {
      co_return blank_step(/*is_last=*/true);
    }

    if (!is_erased) {
      failure_ = is_erased.error();
    }
    if (failure_) {
      co_return fail(failure_->code, "the search index can't be cleared: {}", failure_->message);
    }
    progress.pause = kIndexPollInterval;
    co_return blank_step(/*is_last=*/false);
  }

 private:
  Deployment& deployment_;

  // The work goes on between steps, so an outage fails only some of them. The others repeat the
  // failure, so that the erasure backs off and keeps saying what it waits for.
  std::optional<Error> failure_;
};

}  // namespace

std::unique_ptr<Part> make_search_part(const Context& context) {
  return std::make_unique<SearchPart>(context.deployment);
}

}  // namespace levee::erasure
