#include "api/grpc/tls_credentials.h"

#include <mutex>

#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

namespace levee::api::rpc {
namespace {

// gRPC's C++ API can only poll files, and would take up a half-replaced pair. Its C API asks a
// callback before each handshake.
class ReloadingCredentials final : public grpc::ServerCredentials {
 public:
  explicit ReloadingCredentials(Reloadable<TlsIdentity> identity)
      : identity_(std::move(identity)) {}

  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE, fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  static grpc_ssl_certificate_config_reload_status fetch(
      void* context, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<ReloadingCredentials*>(context);
    const std::scoped_lock lock(self.mutex_);

    const std::shared_ptr<const TlsIdentity> current = self.identity_.get();
    if (std::exchange(self.fetched_, current) == current) {
      return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    }

    // gRPC insists on authorities for clients' certificates, though it asks for none.
    const char* const unused_authorities = current->chain.c_str();
    const grpc_ssl_pem_key_cert_pair pair{current->key.c_str(), current->chain.c_str()};
    *config = grpc_ssl_server_certificate_config_create(unused_authorities, &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const Reloadable<TlsIdentity> identity_;
  std::mutex mutex_;
  std::shared_ptr<const TlsIdentity> fetched_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> tls_credentials(Reloadable<TlsIdentity> identity) {
  return std::make_shared<ReloadingCredentials>(std::move(identity));
}

}  // namespace levee::api::rpc
