#include "api/frontend/tls.h"

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/impl/src.hpp>  // Asio's TLS code is compiled here, once.

#include "base/file.h"
#include "base/text.h"

namespace levee::api {

Result<TlsIdentity> TlsIdentity::load(const std::string& chain_path, const std::string& key_path) {
  using Context = boost::asio::ssl::context;

  TlsIdentity identity;
  identity.chain = LEVEE_TRY(read_small_file("--tls-cert", chain_path));
  identity.key = LEVEE_TRY(read_small_file("--tls-key", key_path));
  identity.context = std::make_shared<Context>(Context::tls_server);

  Context& context = *identity.context;
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);

  // Without this, OpenSSL would prompt on the terminal for an encrypted key's passphrase.
  context.set_password_callback([](std::size_t, Context::password_purpose) { return ""; });

  boost::system::error_code error;
  if (context.use_private_key(boost::asio::buffer(identity.key), Context::pem, error)) {
    return invalid("--tls-key {} holds no PEM key without a passphrase: {}", quote(key_path),
                   error.message());
  }
  if (context.use_certificate_chain(boost::asio::buffer(identity.chain), error)) {
    return invalid("--tls-cert {} holds no usable PEM certificate: {}", quote(chain_path),
                   error.message());
  }
  if (SSL_CTX_check_private_key(context.native_handle()) != 1) {
    return invalid("--tls-key {} is not the key of --tls-cert {}", quote(key_path),
                   quote(chain_path));
  }
  return identity;
}

}  // namespace levee::api
