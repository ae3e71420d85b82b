#include "base/task.h"

#include <optional>

#include <boost/asio/impl/src.hpp>  // Asio's own code is compiled here, once.

#include "base/loop.h"

namespace levee {

// The loop may be shutting down, and then destroys the work without running it.
void Continuation::abandon() {
  const auto destroy = [](RootFrame* root) { root->handle.destroy(); };
  frame_->root->loop->post([root = std::unique_ptr<RootFrame, decltype(destroy)>(frame_->root)] {});
}

Task<> suspend(std::move_only_function<void(Callback resume)> start) {
  co_await Suspension([&start](Continuation continuation) {
    std::exchange(start, nullptr)([&loop = Loop::current(), tenant = current_tenant(),
                                   continuation = std::move(continuation)]() mutable {
      loop.post(tenant, std::move(continuation));
    });
  });
}

Task<> suspend_here(std::move_only_function<void(Callback resume)> start) {
  co_await Suspension([&start](Continuation continuation) {
    std::exchange(start, nullptr)(
        [tenant = current_tenant(), continuation = std::move(continuation)]() mutable {
          if (tenant == TenantId::kNone) {
            const TenantScope scope(tenant);
            continuation();
          } else {
            Loop::current().post(tenant, std::move(continuation));
          }
        });
  });
}

Task<> yield() {
  co_await continue_as(current_tenant());
}

Task<> continue_as(TenantId tenant) {
  co_await Suspension([tenant](Continuation continuation) {
    Loop::current().post(tenant, std::move(continuation));
  });
}

Task<> until_stopped(std::stop_token stop) {
  std::optional<std::stop_callback<Callback>> on_stop;
  co_await suspend([&](Callback resume) { on_stop.emplace(stop, std::move(resume)); });
}

}  // namespace levee
