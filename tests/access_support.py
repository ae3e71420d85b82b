"""Tokens, certificates, and the list of operations that a server itself gives."""

import base64
import hmac
import json
import re
import secrets
import ssl
import subprocess
import time
from dataclasses import dataclass

from google.protobuf import descriptor_pool, message_factory
from stock_grpc import StockClient

SCOPES = ["read", "write", "enqueue", "work", "metrics", "admin"]
TOKENS = {scope: secrets.token_hex(16) for scope in SCOPES}
WITH_TOKENS = {"LEVEE_TOKENS": " ".join(f"{scope}:{token}" for scope, token in TOKENS.items())}


def bearer(scope):
    return {"authorization": f"Bearer {TOKENS[scope]}"}


SIGNING_KEY = secrets.token_hex(32)


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def sign(claims, key=SIGNING_KEY, algorithm="HS256", digest="sha256", **header):
    """A JWT, made without the server's library, which may be as wrong as a test likes."""
    parts = [{"alg": algorithm, "typ": "JWT"} | header, claims]
    signed_text = ".".join(base64url(json.dumps(part).encode()) for part in parts)
    return f"{signed_text}.{base64url(hmac.digest(key.encode(), signed_text.encode(), digest))}"


def signed(scope="read write", key=SIGNING_KEY, **claims):
    """The headers that carry a token for the next hour."""
    token = sign({"exp": int(time.time()) + 3600, "scope": scope} | claims, key)
    return {"authorization": f"Bearer {token}"}


def signing_flags(folder):
    (folder / "keys").write_text(f"{SIGNING_KEY}\n")
    return ["--signing-keys", folder / "keys"]


class Certificate:
    """A self-signed one, which is therefore its own authority."""

    def __init__(self, folder, name="IP:127.0.0.1"):
        folder.mkdir()
        self.path = folder / "cert.pem"
        self.key = folder / "key.pem"
        self.flags = ["--tls-cert", self.path, "--tls-key", self.key]

        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
        names = ["-subj", "/CN=Levee test", "-addext", f"subjectAltName={name}"]
        files = ["-out", self.path, "-keyout", self.key]
        subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)

    def trusting(self):
        return ssl.create_default_context(cafile=self.path)


@dataclass
class Operation:
    name: str
    rpc_path: str
    streams: bool
    route: str  # Empty for a stream that only gRPC has.
    scope: str
    between_servers: bool
    request_type: type

    def example_request(self):
        """The method and a path that reach its route."""
        method, pattern = self.route.split()
        return method, re.sub(r"\{\w+\}", "1", pattern)


def operations_of(server):
    """Every method of Levee's services, by gRPC reflection."""
    reflection = StockClient(server.grpc_address).reflection
    pool = descriptor_pool.DescriptorPool(reflection)
    services = [name for name in reflection.get_services() if not name.startswith("grpc.")]
    methods = [method for name in services for method in pool.FindServiceByName(name).methods]

    declaration = pool.FindExtensionByName("levee.v1.operation")
    options_type = message_factory.GetMessageClass(declaration.containing_type)
    message_factory.GetMessageClass(declaration.message_type)
    scopes = pool.FindEnumTypeByName("levee.v1.Scope").values_by_number

    def describe(method):
        options = options_type.FromString(method.GetOptions().SerializeToString())
        declared = options.Extensions[declaration]
        return Operation(
            name=method.name,
            rpc_path=f"/{method.containing_service.full_name}/{method.name}",
            streams=method.server_streaming,
            route=declared.route,
            scope=scopes[declared.scope].name.removeprefix("SCOPE_").lower(),
            between_servers=declared.between_servers,
            request_type=message_factory.GetMessageClass(method.input_type),
        )

    return [describe(method) for method in methods]
