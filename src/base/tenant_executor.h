#pragma once

#include <utility>

#include <boost/asio/execution.hpp>

#include "base/loop.h"

namespace levee {

// An Asio executor that runs work on a loop, in the turns of one tenant. Bind it to an operation on
// a socket, to have that tenant pay for the operation's steps.
class TenantExecutor {
 public:
  TenantExecutor(Loop& loop, TenantId tenant) : loop_(&loop), tenant_(tenant) {}

  template <class Work>
  void execute(Work work) const {
    loop_->post(tenant_, std::move(work));
  }

  // Asio asks these two of an executor.
  boost::asio::execution_context& query(boost::asio::execution::context_t /*property*/) const {
    return loop_->executor().context();
  }
  TenantExecutor require(boost::asio::execution::blocking_t::never_t /*property*/) const {
    return *this;
  }

  bool operator==(const TenantExecutor&) const noexcept = default;

 private:
  Loop* loop_;
  TenantId tenant_;
};

}  // namespace levee
