//! TLS for the driver's connections.

use openssl::error::ErrorStack;
use openssl::ssl::{SslConnector, SslConnectorBuilder, SslFiletype, SslMethod};
use openssl::x509::store::X509StoreBuilder;

use super::ffi::Options;

/// Trusts the CA file alone if there is one, and else the system's authorities. The driver checks
/// each node's certificate against the node's IP address.
pub fn context(options: &Options) -> Result<SslConnectorBuilder, String> {
    let mut context =
        SslConnector::builder(SslMethod::tls_client()).map_err(|error| error.to_string())?;

    load("CA file", &options.tls_ca_file, |path| {
        context.set_cert_store(X509StoreBuilder::new()?.build());
        context.set_ca_file(path)
    })?;
    load("certificate", &options.tls_certificate_file, |path| {
        context.set_certificate_chain_file(path)
    })?;
    load("key", &options.tls_key_file, |path| {
        context.set_private_key_file(path, SslFiletype::PEM)
    })?;

    Ok(context)
}

fn load(
    what: &str,
    path: &str,
    read: impl FnOnce(&str) -> Result<(), ErrorStack>,
) -> Result<(), String> {
    if path.is_empty() {
        return Ok(());
    }
    read(path).map_err(|error| format!("cannot load the TLS {what} {path}: {error}"))
}
