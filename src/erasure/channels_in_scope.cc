#include "erasure/channels_in_scope.h"

namespace levee::erasure {

Task<Result<std::vector<std::string>>> channels_in_scope(messages::Service& messages,
                                                         const messages::RetentionScope& scope,
                                                         std::string_view after,
                                                         std::size_t limit) {
  if (scope.kind == messages::RetentionScope::Kind::kAccount) {
    co_return co_await messages.account_channels(scope.name, after, limit);
  }
  co_return after.empty() ? std::vector{scope.name} : std::vector<std::string>();
}

}  // namespace levee::erasure
