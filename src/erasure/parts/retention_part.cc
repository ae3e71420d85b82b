#include <algorithm>

#include "erasure/parts/parts.h"

namespace levee::erasure {
namespace {

bool is_rule_of(const messages::Subject& subject, const messages::RetentionRule& rule) {
  const auto& [kind, name] = rule.scope;
  return kind == messages::RetentionScope::Kind::kAccount ? name == subject.account
                                                          : subject.reaches(name);
}

class RetentionPart final : public Part {
 public:
  explicit RetentionPart(const Context& context) : context_(context) {}

  std::string_view name() const override { return "retention"; }
  v1::Erasure::State state() const override { return v1::Erasure::STATE_RUNNING; }
  bool obeys_cutoff() const override { return false; }

  Task<Step> step(Progress progress) override {
    const messages::Subject& subject = progress.erasure.subject;
    if (subject.user) {
      co_return blank_step(/*is_last=*/true);
    }

    const messages::PoliciesPtr policies = LEVEE_CO_TRY(co_await context_.messages.policies());
    const std::span<const messages::RetentionRule> rules = policies->rules();
    const auto rule = std::ranges::find_if(rules, std::bind_front(is_rule_of, std::cref(subject)));
    if (rule != rules.end()) {
      LEVEE_CO_TRY(co_await context_.messages.remove_retention({*rule}));
    }
    co_return blank_step(/*is_last=*/rule == rules.end());
  }

 private:
  const Context context_;
};

}  // namespace

std::unique_ptr<Part> make_retention_part(const Context& context) {
  return std::make_unique<RetentionPart>(context);
}

}  // namespace levee::erasure
