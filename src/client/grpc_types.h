#pragma once

#include <memory>
#include <optional>
#include <string>

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include "base/result.h"

// Conversions between Levee's types and gRPC's, for both ends of a call.
namespace levee::client {

grpc::Status to_status(const Error& error);

// The error that Levee answered with; nothing if the status comes from gRPC itself.
std::optional<Error> answered_error(const grpc::Status& status);

// Shares the bytes, and copies none.
grpc::ByteBuffer to_buffer(std::shared_ptr<const std::string> bytes);

std::string to_bytes(const grpc::ByteBuffer& buffer);

}  // namespace levee::client
