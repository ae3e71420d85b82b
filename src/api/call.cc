#include "api/call.h"

#include "wire/json_writer.h"

namespace levee::api {

Reply encode(const wire::Proto& response, Encoding encoding) {
  return std::make_shared<const std::string>(
      encoding == Encoding::kJson ? wire::to_json(response) : response.SerializeAsString());
}

}  // namespace levee::api
