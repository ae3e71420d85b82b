#include "wire/schema.h"

#include <absl/strings/ascii.h>
#include <google/protobuf/util/time_util.h>

namespace levee::wire {

using google::protobuf::util::TimeUtil;

const Method& method_taking(const google::protobuf::Descriptor& request) {
  const google::protobuf::FileDescriptor& file = *request.file();
  for (int service = 0; service < file.service_count(); ++service) {
    for (int index = 0; index < file.service(service)->method_count(); ++index) {
      if (const Method* method = file.service(service)->method(index);
          method->input_type() == &request) {
        return *method;
      }
    }
  }
  invariant_broken("some method takes this request", __FILE__, __LINE__);
}

std::string path_of(const Method& method) {
  return fmt::format("/{}/{}", method.service()->full_name(), method.name());
}

const v1::OperationOptions& options_of(const Method& method) {
  return method.options().GetExtension(v1::operation);
}

v1::JsonForm json_form(const Field& field) {
  return field.options().GetExtension(v1::json);
}

bool is_timestamp(const Field& field) {
  const google::protobuf::Descriptor* type = field.message_type();
  return type != nullptr &&
         type->well_known_type() == google::protobuf::Descriptor::WELLKNOWNTYPE_TIMESTAMP;
}

std::string json_name(const google::protobuf::EnumValueDescriptor& value) {
  // An enum's first value is its prefix and UNSPECIFIED.
  const std::size_t prefix = value.type()->value(0)->name().rfind('_') + 1;
  return absl::AsciiStrToLower(value.name().substr(prefix));
}

// This doesn't use TimeUtil, which ends the process for a time outside the years 1 to 9999.
void set_time(google::protobuf::Timestamp& out, Time time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  out.set_seconds(second.time_since_epoch().count());
  out.set_nanos(static_cast<std::int32_t>(std::chrono::nanoseconds(time - second).count()));
}

Result<Time> to_time(std::string_view field, const google::protobuf::Timestamp& timestamp) {
  if (timestamp.seconds() < TimeUtil::kTimestampMinSeconds ||
      timestamp.seconds() > TimeUtil::kTimestampMaxSeconds) {
    return invalid("{} must be in the years 1 to 9999", field);
  }
  if (timestamp.nanos() < 0 || timestamp.nanos() >= std::nano::den) {
    return invalid("{} must have 0 to 999999999 nanos, got {}", field, timestamp.nanos());
  }

  const auto fraction = std::chrono::floor<Duration>(std::chrono::nanoseconds(timestamp.nanos()));
  return Time(std::chrono::seconds(timestamp.seconds()) + fraction);
}

void set_error(v1::Error& out, const Error& error) {
  out.set_code(std::string(code_name(error.code)));
  out.set_message(error.message);
}

Error to_error(const v1::Error& error) {
  auto code = Code::kInvalidArgument;
  while (code != Code::kUnknown && code_name(code) != error.code()) {
    code = static_cast<Code>(std::to_underlying(code) + 1);
  }
  return {code, error.message()};
}

}  // namespace levee::wire
