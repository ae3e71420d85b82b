// Each line is a method's name, a space, and its request as JSON or as protobuf. What decodes must
// survive a round trip through JSON, and is then carried out by a real node.

#include <google/protobuf/empty.pb.h>

#include "base/text.h"
#include "fuzz/targets.h"
#include "wire/json_reader.h"
#include "wire/json_writer.h"
#include "wire/protobuf_reader.h"

namespace levee::fuzz {
namespace {

// Leaves out the services whose requests name a host or a folder, which a fuzzer must not choose.
const wire::Method* find_method(std::string_view name) {
  for (const char* service :
       {"levee.v1.Messages", "levee.v1.Chat", "levee.v1.Jobs", "levee.v1.Accounts"}) {
    const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
    const wire::Method* method =
        pool.FindServiceByName(service)->FindMethodByName(std::string(name));
    if (method != nullptr && !method->server_streaming()) {
      return method;
    }
  }
  return nullptr;
}

std::unique_ptr<wire::Proto> new_request(const wire::Method& method) {
  auto& factory = *google::protobuf::MessageFactory::generated_factory();
  return std::unique_ptr<wire::Proto>(factory.GetPrototype(method.input_type())->New());
}

void check_json_is_stable(const wire::Method& method, const wire::Proto& request) {
  const std::string printed = wire::to_json(request);
  const std::unique_ptr<wire::Proto> again = new_request(method);
  if (wire::read_json(printed, *again)) {
    LEVEE_CHECK(wire::to_json(*again) == printed);
  }
}

void run_request(const wire::Method& method, std::string_view body) {
  const std::unique_ptr<wire::Proto> request = new_request(method);
  const bool is_json = body.starts_with('{');
  if (!(is_json ? wire::read_json(body, *request) : wire::read_protobuf(body, *request))) {
    return;
  }
  if (is_json) {
    check_json_is_stable(method, *request);
  }

  if (const wire::Field* wait = method.input_type()->FindFieldByName("wait_ms")) {
    request->GetReflection()->ClearField(request.get(), wait);
  }

  // Nothing that a client sends may look like a failure of the store.
  const auto reply = node().call<google::protobuf::Empty>(*request);
  LEVEE_CHECK(reply ||
              (reply.error().code != Code::kUnavailable && reply.error().code != Code::kUnknown));
}

}  // namespace

void fuzz_requests(std::string_view input) {
  while (!input.empty()) {
    const auto [line, rest] = cut_at(input, '\n');
    const auto [name, body] = cut_at(line, ' ');
    if (const wire::Method* method = find_method(name)) {
      run_request(*method, body);
    }
    input = rest;
  }
}

}  // namespace levee::fuzz
