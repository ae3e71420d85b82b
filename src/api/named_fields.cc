#include "api/named_fields.h"

#include <algorithm>
#include <span>

namespace levee::api {
namespace {

using FieldPath = std::span<const wire::Field* const>;

// A generated message holds its strings as they are, so reflection needs no scratch space.
bool visit_names(const wire::Proto& message, FieldPath path, NamedFields::Visitor visitor) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const wire::Field* field = path.front();
  const FieldPath rest = path.subspan(1);

  if (!field->is_repeated()) {
    return rest.empty() ? visitor(reflection.GetStringReference(message, field, nullptr))
                        : !reflection.HasField(message, field) ||
                              visit_names(reflection.GetMessage(message, field), rest, visitor);
  }

  const int size = reflection.FieldSize(message, field);
  for (int index = 0; index < size; ++index) {
    const bool is_accepted =
        rest.empty()
            ? visitor(reflection.GetRepeatedStringReference(message, field, index, nullptr))
            : visit_names(reflection.GetRepeatedMessage(message, field, index), rest, visitor);
    if (!is_accepted) {
      return false;
    }
  }
  return true;
}

void fill_empty_names(wire::Proto& message, FieldPath path, const std::string& name) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const wire::Field* field = path.front();
  const FieldPath rest = path.subspan(1);

  if (rest.empty()) {
    if (!field->is_repeated() && reflection.GetStringReference(message, field, nullptr).empty()) {
      reflection.SetString(&message, field, name);
    }
  } else if (field->is_repeated()) {
    for (int index = 0; index < reflection.FieldSize(message, field); ++index) {
      fill_empty_names(*reflection.MutableRepeatedMessage(&message, field, index), rest, name);
    }
  } else if (reflection.HasField(message, field)) {
    fill_empty_names(*reflection.MutableMessage(&message, field), rest, name);
  }
}

}  // namespace

NamedFields::NamedFields(const google::protobuf::Descriptor& type) {
  std::vector<const wire::Field*> path;
  add_fields_of(type, path);
}

void NamedFields::add_fields_of(const google::protobuf::Descriptor& type,
                                std::vector<const wire::Field*>& path) {
  for (int index = 0; index < type.field_count(); ++index) {
    const wire::Field* field = type.field(index);
    LEVEE_CHECK(std::ranges::find(path, field) == path.end());  // No request may contain itself.
    path.push_back(field);

    if (const v1::Names kind = field->options().GetExtension(v1::names)) {
      LEVEE_CHECK(field->type() == wire::Field::TYPE_STRING);
      fields_.push_back({kind, path});
    } else if (field->message_type() != nullptr) {
      add_fields_of(*field->message_type(), path);
    }
    path.pop_back();
  }
}

bool NamedFields::has(v1::Names kind) const {
  return std::ranges::find(fields_, kind, &Marked::kind) != fields_.end();
}

const wire::Field* NamedFields::sole_channel() const {
  for (const auto& [kind, path] : fields_) {
    const wire::Field* field = path.front();
    if (kind == v1::NAMES_CHANNEL && path.size() == 1 && !field->is_repeated() &&
        !field->has_presence()) {
      return field;
    }
  }
  return nullptr;
}

bool NamedFields::all_of(const wire::Proto& request, v1::Names kind, Visitor visitor) const {
  return std::ranges::all_of(fields_, [&](const Marked& marked) {
    const wire::Field* own = marked.path.front();
    const bool is_absent = own->has_presence() && !request.GetReflection()->HasField(request, own);
    return marked.kind != kind || is_absent || visit_names(request, marked.path, visitor);
  });
}

std::optional<std::string_view> NamedFields::first(const wire::Proto& request,
                                                   v1::Names kind) const {
  std::optional<std::string_view> found;
  all_of(request, kind, [&found](std::string_view name) {
    found = name;
    return false;
  });
  return found;
}

void NamedFields::set_default(wire::Proto& request, v1::Names kind, const std::string& name) const {
  // A request that chooses between channels, an account and a user must keep its choice.
  const bool has_chosen_channels = sole_channel() == nullptr && first(request, v1::NAMES_CHANNEL);

  for (const Marked& marked : fields_) {
    if (marked.kind == kind && (marked.path.size() > 1 || !has_chosen_channels)) {
      fill_empty_names(request, marked.path, name);
    }
  }
}

}  // namespace levee::api
