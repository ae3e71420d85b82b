#include "api/admission/tenant.h"

#include <bit>
#include <optional>

#include "base/text.h"
#include "levee/v1/shards.pb.h"
#include "queue/job.h"

namespace levee::api {
namespace {

// The name hasn't been checked yet, so it could be of any length.
std::string_view name_in(const wire::Proto& message, const wire::Field& field) {
  const std::string& text = message.GetReflection()->GetStringReference(message, &field, nullptr);
  return std::string_view(text).substr(0, kMaxNameBytes);
}

// The fields by which the items of a batch name a tenant.
class TenantFields {
 public:
  explicit TenantFields(const google::protobuf::Descriptor& type)
      : channel_(type.FindFieldByName("channel_id")), account_(type.FindFieldByName("account")) {}

  std::optional<Tenant> read(const wire::Proto& message) const {
    if (channel_ != nullptr) {
      return Tenant::of_channel(name_in(message, *channel_));
    }
    if (account_ != nullptr) {
      const std::string_view account = name_in(message, *account_);
      return Tenant::of_account(account.empty() ? queue::kDefaultName : account);
    }
    return std::nullopt;
  }

 private:
  const wire::Field* channel_;
  const wire::Field* account_;
};

// Empty if the request has no such field.
std::string_view name_in(const wire::Proto& request, const std::string& field_name) {
  const wire::Field* field = request.GetDescriptor()->FindFieldByName(field_name);
  return field == nullptr ? std::string_view() : name_in(request, *field);
}

// For a request that isn't about one channel. Unrelated channels share the account "default", so a
// user's sidebar counts against an account only if that is another one.
std::optional<Tenant> tenant_named_by(const wire::Proto& request) {
  const std::string_view account = name_in(request, "account");
  if (account.empty() || account == queue::kDefaultName) {
    if (const std::string_view user = name_in(request, "user"); !user.empty()) {
      return Tenant{"user", user};
    }
  }
  return account.empty() ? std::nullopt : std::optional(Tenant::of_account(account));
}

// The tenant that all the items of a batch name, if there is one.
std::optional<Tenant> tenant_of_batch(const wire::Proto& request) {
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  const wire::Field* list = type.field_count() > 0 ? type.field(0) : nullptr;
  if (list == nullptr || !list->is_repeated() || list->message_type() == nullptr) {
    return std::nullopt;
  }

  const google::protobuf::Reflection& reflection = *request.GetReflection();
  const TenantFields fields(*list->message_type());
  std::optional<Tenant> common;
  for (int index = 0; index < reflection.FieldSize(request, list); ++index) {
    const auto tenant = fields.read(reflection.GetRepeatedMessage(request, list, index));
    if (!tenant || (common && common != tenant)) {
      return std::nullopt;
    }
    common = tenant;
  }
  return common;
}

}  // namespace

Tenant tenant_of(const Operation& operation, const wire::Proto& request) {
  if (operation.is_peer_call) {
    const std::string_view caller = static_cast<const v1::CallPeerRequest&>(request).caller();
    return {"server", caller.substr(0, kMaxNameBytes)};
  }
  if (operation.channel_field != nullptr) {
    return Tenant::of_channel(name_in(request, *operation.channel_field));
  }
  if (const auto named = tenant_named_by(request)) {
    return *named;
  }
  return tenant_of_batch(request).value_or(Tenant::of_operation(operation.method.name()));
}

TenantId tenant_of_upload(std::size_t bytes) {
  const char size_class = static_cast<char>(std::bit_width(bytes));
  return Tenant{"upload", {&size_class, 1}}.id();
}

}  // namespace levee::api
