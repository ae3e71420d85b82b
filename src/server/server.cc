#include "server/server.h"

#include <csignal>

#include <spdlog/spdlog.h>

#include "api/grpc/front.h"
#include "api/http/front.h"
#include "server/node.h"

namespace levee::server {

Result<> serve(const Settings& settings) {
  const Address http_address = LEVEE_TRY(Address::parse("--http", settings.http));
  const Address grpc_address = LEVEE_TRY(Address::parse("--grpc", settings.grpc));

  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGTERM);
  sigaddset(&stop_signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  const std::unique_ptr<Node> node = LEVEE_TRY(Node::open(settings, Node::Purpose::kServing));

  // HTTP comes last, so that when /healthz answers, everything does.
  const auto grpc = LEVEE_TRY(api::rpc::start_front(grpc_address, node->context()));
  LEVEE_TRY(node->join_ring(grpc->address()));
  const auto http = LEVEE_TRY(api::http::start_front(http_address, node->context()));
  spdlog::info("serving HTTP on {} and gRPC on {}", http->address().to_string(),
               grpc->address().to_string());

  int signal = 0;
  sigwait(&stop_signals, &signal);
  spdlog::info("stopping");

  // Both stop taking requests now. Leaving this scope waits for those in flight.
  http->request_stop();
  grpc->request_stop();
  return {};
}

}  // namespace levee::server
