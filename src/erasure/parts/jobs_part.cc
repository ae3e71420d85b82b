#include "erasure/parts/parts.h"
#include "wire/erasure_types.h"

namespace levee::erasure {
namespace {

class JobsPart final : public Part {
 public:
  explicit JobsPart(Deployment& deployment) : deployment_(deployment) {}

  std::string_view name() const override { return kJobsPart; }
  v1::Erasure::State state() const override { return v1::Erasure::STATE_RUNNING; }
  bool obeys_cutoff() const override { return false; }

  Task<Step> step(Progress progress) override {
    if (!wire::erases_jobs(progress.status)) {
      co_return blank_step(/*is_last=*/true);
    }

    v1::EraseJobsRequest request;
    request.set_account(progress.status.account());
    co_return co_await deployment_.erase_jobs(std::move(request));
  }

 private:
  Deployment& deployment_;
};

}  // namespace

std::unique_ptr<Part> make_jobs_part(const Context& context) {
  return std::make_unique<JobsPart>(context.deployment);
}

}  // namespace levee::erasure
