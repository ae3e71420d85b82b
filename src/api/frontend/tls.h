#pragma once

#include <memory>
#include <string>

#include "base/reloadable.h"
#include "base/result.h"

namespace boost::asio::ssl {
class context;
}

namespace levee::api {

// The certificate that both frontends present.
struct TlsIdentity {
  // Reads two PEM files, and checks that they belong together.
  static Result<TlsIdentity> load(const std::string& chain_path, const std::string& key_path);

  // gRPC uses the PEM text, and HTTP uses the context that was built from it.
  std::string chain;
  std::string key;
  std::shared_ptr<boost::asio::ssl::context> context;
};

}  // namespace levee::api
