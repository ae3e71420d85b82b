#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include <grpcpp/impl/service_type.h>

#include "api/grpc/server_call.h"
#include "base/scope.h"

namespace levee::api::rpc {

// What protoc would generate for a service, but with methods that are given at run time.
class RawService final : public grpc::Service {
 public:
  struct Method {
    std::string path;
    bool may_wait = false;

    // Runs on the loop that the call arrived on, and must finish it.
    std::function<Task<>(ServerCall&)> serve;
  };

  // Only before the service is registered.
  void add(Method method);

  // Accepts calls from the queue until the server shuts down. They run in `scope`.
  void serve(EventQueue& events, Scope& scope);

 private:
  Task<> accept(int index, EventQueue& events, Scope& scope, int acceptors_to_start);

  std::deque<Method> served_;
};

}  // namespace levee::api::rpc
