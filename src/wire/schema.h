#pragma once

#include <string>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <google/protobuf/timestamp.pb.h>

#include "base/result.h"
#include "base/time.h"
#include "levee/v1/error.pb.h"
#include "levee/v1/options.pb.h"

// What the API's descriptors say, and the types that all operations share.
namespace levee::wire {

using Proto = google::protobuf::Message;
using Field = google::protobuf::FieldDescriptor;
using Method = google::protobuf::MethodDescriptor;

inline constexpr std::size_t kMaxRequestBytes = 32 << 20;

// A server passes the largest request on in the queue's own encoding, which spells out defaults.
inline constexpr std::size_t kMaxPeerCallBytes = kMaxRequestBytes + (1 << 20);

// Each method has a request type of its own, so the type is enough to name it.
const Method& method_taking(const google::protobuf::Descriptor& request);

// As gRPC names it: "/levee.v1.Messages/SendMessage".
std::string path_of(const Method& method);

const v1::OperationOptions& options_of(const Method& method);
v1::JsonForm json_form(const Field& field);
bool is_timestamp(const Field& field);

// "sent" for Type's TYPE_SENT.
std::string json_name(const google::protobuf::EnumValueDescriptor& value);

void set_time(google::protobuf::Timestamp& out, Time time);

// Fails outside the years 1 to 9999. `field` names the value in the error.
Result<Time> to_time(std::string_view field, const google::protobuf::Timestamp& timestamp);

void set_error(v1::Error& out, const Error& error);
Error to_error(const v1::Error& error);

}  // namespace levee::wire
