#include "erasure/parts/parts.h"

namespace levee::erasure {
namespace {

constexpr Duration kScrubPollInterval = std::chrono::milliseconds(100);

class FilesPart final : public Part {
 public:
  explicit FilesPart(Deployment& deployment) : deployment_(deployment) {}

  std::string_view name() const override { return "files"; }
  v1::Erasure::State state() const override { return v1::Erasure::STATE_SCRUBBING; }

  Task<Step> step(Progress progress) override {
    v1::ScrubFilesRequest request;
    *request.mutable_erasure() = progress.status;
    request.set_cutoff(number(progress.erasure.cutoff));

    v1::ErasureStep step = LEVEE_CO_TRY(co_await deployment_.scrub_files(std::move(request)));
    if (!step.is_last()) {
      progress.pause = kScrubPollInterval;
    }
    co_return step;
  }

 private:
  Deployment& deployment_;
};

}  // namespace

std::unique_ptr<Part> make_files_part(const Context& context) {
  return std::make_unique<FilesPart>(context.deployment);
}

}  // namespace levee::erasure
