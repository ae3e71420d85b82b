#pragma once

#include <memory>

#include "api/frontend/tls.h"

namespace grpc {
class ServerCredentials;
}

namespace levee::api::rpc {

// Presents to each new connection the certificate that `identity` holds at that moment.
std::shared_ptr<grpc::ServerCredentials> tls_credentials(Reloadable<TlsIdentity> identity);

}  // namespace levee::api::rpc
