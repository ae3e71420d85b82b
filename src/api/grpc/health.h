#pragma once

#include <set>
#include <stop_token>
#include <string>

#include "api/grpc/counted_exchange.h"
#include "api/grpc/raw_service.h"

namespace levee::api::rpc {

// The standard service grpc.health.v1.Health. gRPC's own version starts threads that take over the
// reading of every connection, which would undo what EventQueue gains.
//
// It needs no token, so its calls count as transfers, and its watches have a limit of their own.
class Health {
 public:
  // The named services are serving until `stopping` is set.
  Health(std::set<std::string> names, Limits& limits, Connections& connections,
         std::stop_token stopping);

  RawService& service() { return service_; }

 private:
  Task<Result<bool>> is_known(CountedExchange& counted) const;
  Task<> check(Exchange& exchange) const;
  Task<> watch(Exchange& exchange);

  const std::set<std::string> names_;
  Limits& limits_;
  Connections& connections_;
  const std::stop_token stopping_;
  Shares watches_;  // By connection.
  RawService service_;
};

}  // namespace levee::api::rpc
