#pragma once

#include <set>
#include <stop_token>
#include <string>

#include "api/grpc/metered_call.h"
#include "api/grpc/raw_service.h"

namespace levee::api::rpc {

// The standard service grpc.health.v1.Health. gRPC's own version starts threads that take over the
// reading of every connection, which would undo what EventQueue gains.
//
// It needs no token, so its calls count as transfers, and its watches have a limit of their own.
class HealthService {
 public:
  // The named services are serving until `stopping` is set.
  HealthService(std::set<std::string> names, AdmissionControl& admission,
                ConnectionTracker& connections, std::stop_token stopping);

  RawService& service() { return service_; }

 private:
  Task<Result<bool>> is_known(MeteredCall& metered) const;
  Task<> check(ServerCall& server_call) const;
  Task<> watch(ServerCall& server_call);

  const std::set<std::string> names_;
  AdmissionControl& admission_;
  ConnectionTracker& connections_;
  const std::stop_token stopping_;
  TenantQuota watches_;  // By connection.
  RawService service_;
};

}  // namespace levee::api::rpc
