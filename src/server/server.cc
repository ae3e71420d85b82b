#include "server/server.h"

#include <csignal>

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include "api/admission/admission_control.h"
#include "api/grpc/frontend.h"
#include "api/http/frontend.h"
#include "base/log.h"
#include "server/config/access_policy.h"
#include "server/console_pages.h"
#include "server/node.h"

namespace levee::server {
namespace {

void announce(const std::string& http, const std::string& grpc, bool has_tls) {
  const std::string console = fmt::format("{}://{}/", has_tls ? "https" : "http", http);
  log_event(
      Severity::kInfo, "serving",
      fmt::format("serving HTTP on {} and gRPC on {} (the console is at {})", http, grpc, console),
      {{"http", http}, {"grpc", grpc}, {"console", console}});
}

api::AdmissionControl::Options admission_options(const LimitSettings& settings) {
  // The two ports leave a quarter of the open files to the stores.
  rlimit files{};
  LEVEE_CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
  const std::size_t connections =
      std::min<rlim_t>(settings.max_connections, files.rlim_cur / 8 * 3);
  if (std::cmp_less(connections, settings.max_connections)) {
    spdlog::info("each port takes {} connections, because only {} files may be open", connections,
                 files.rlim_cur);
  }

  // Streams may take three quarters of the ports' files.
  const std::size_t sockets = files.rlim_cur / 4 * 3;
  const std::size_t streams = std::min<std::size_t>(settings.max_streams, sockets / 4 * 3);
  if (std::cmp_less(streams, settings.max_streams)) {
    spdlog::info("the server takes {} streams, because only {} files may be open", streams,
                 files.rlim_cur);
  }

  return {
      .connections = connections,
      .long_polls = settings.max_long_polls > 0 ? settings.max_long_polls : connections / 4 * 3,
      .request_bytes = static_cast<std::size_t>(settings.in_flight_mb) << 20,
      .user_writes = {.per_second = settings.user_write_rate, .burst = settings.user_write_burst},
      .streams = streams,
      .sockets = sockets,
  };
}

// What the server has read from the files of its AccessSettings.
class Access {
 public:
  Access(AccessPolicy policy, std::vector<std::string> host_names)
      : authorizer_(std::move(policy.keyring), std::move(host_names), std::move(policy.origins),
                    clock_),
        for_peers_(std::move(policy.for_peers)) {
    if (policy.tls) {
      tls_.emplace(std::move(*policy.tls));
    }
  }

  const api::Authorizer& authorizer() const { return authorizer_; }
  const Reloadable<api::TlsIdentity>* tls() const { return tls_ ? &*tls_ : nullptr; }
  const Reloadable<client::Credentials>& for_peers() const { return for_peers_; }

  // Reads the files again. It takes all of them, or none.
  void reload(const Settings& settings) {
    Result<AccessPolicy> policy = AccessPolicy::load(settings);
    if (!policy) {
      spdlog::error("can't reload, so the old tokens, keys and certificates stay in use: {}",
                    policy.error().message);
      return;
    }

    for_peers_.set(std::move(policy->for_peers));
    if (tls_ && policy->tls) {
      tls_->set(std::move(*policy->tls));
    }
    authorizer_.reload(std::move(policy->keyring));
    log_event(Severity::kInfo, "reloaded", "reloaded the tokens, keys and certificates", {});
  }

 private:
  SystemClock clock_;
  api::Authorizer authorizer_;
  std::optional<Reloadable<api::TlsIdentity>> tls_;
  Reloadable<client::Credentials> for_peers_;
};

// Keeps the signals that the server waits for from every thread that starts later.
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
    sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return signals;
}

}  // namespace

Result<> serve(const Settings& settings) {
  api::rpc::prepare_library();
  LEVEE_TRY(configure_log({settings.log_format, settings.log_level}));
  const Address http_address = LEVEE_TRY(Address::parse("--http", settings.http));
  const Address grpc_address = LEVEE_TRY(Address::parse("--grpc", settings.grpc));

  AccessPolicy policy = LEVEE_TRY(AccessPolicy::load(settings));
  LEVEE_TRY(policy.check_exposure("--http", http_address));
  LEVEE_TRY(policy.check_exposure("--grpc", grpc_address));

  std::vector<std::string> host_names = split_lists(settings.access.host_names);
  host_names.push_back(http_address.host);
  Access access(std::move(policy), std::move(host_names));
  const api::Authorizer& authorizer = access.authorizer();
  const Reloadable<api::TlsIdentity>* tls = access.tls();

  const sigset_t signals = block_signals();
  const std::unique_ptr<Node> node =
      LEVEE_TRY(Node::open(settings, Node::Purpose::kServing, access.for_peers()));

  const api::Frontend::Context context = node->context();
  api::AdmissionControl admission(admission_options(settings.limits), context.dispatcher,
                                  context.clock, context.metrics);

  // HTTP comes last, so that when /healthz answers, everything does.
  const auto grpc =
      LEVEE_TRY(api::rpc::start_frontend({grpc_address, authorizer, admission, tls}, context));
  LEVEE_TRY(node->join(grpc->address()));
  const auto http = LEVEE_TRY(api::http::start_frontend({http_address, authorizer, admission, tls},
                                                        context, console_pages()));
  announce(http->address().to_string(), grpc->address().to_string(), tls != nullptr);

  int signal = 0;
  while (sigwait(&signals, &signal) == 0 && signal == SIGHUP) {
    access.reload(settings);
  }
  spdlog::info("stopping");

  node->leave();

  // Both stop taking requests now. Leaving this scope waits for those in flight.
  http->request_stop();
  grpc->request_stop();
  return {};
}

}  // namespace levee::server
