#include "api/http/json_schemas.h"

namespace levee::api::http {
namespace {

namespace json = boost::json;

// "Change.Type" for levee.v1.Change.Type.
std::string schema_name(const auto& type) {
  return type.full_name().substr(type.file()->package().size() + 1);
}

json::object schema_of_type(std::string_view type, std::string_view format = "") {
  json::object schema;
  schema["type"] = type;
  if (!format.empty()) {
    schema["format"] = format;
  }
  return schema;
}

// The first value means "unspecified", and is left out.
json::object schema_of_enum(const google::protobuf::EnumDescriptor& type) {
  json::object schema = schema_of_type("string");
  json::array& names = schema["enum"].emplace_array();
  for (int index = 1; index < type.value_count(); ++index) {
    names.emplace_back(wire::json_name(*type.value(index)));
  }
  return schema;
}

json::object schema_of_error_code() {
  json::object schema = schema_of_type("string");
  json::array& names = schema["enum"].emplace_array();
  for (int code = 0; code <= std::to_underlying(Code::kUnknown); ++code) {
    names.emplace_back(code_name(static_cast<Code>(code)));
  }
  return schema;
}

// The empty schema fits any JSON.
json::object schema_of_raw_json(const wire::Field& field) {
  if (!field.options().GetExtension(v1::json_object)) {
    return {};
  }
  json::object schema = schema_of_type("object");
  schema["additionalProperties"] = true;
  return schema;
}

// Whether null has a meaning for the field in a request: it removes a setting, or an object.
bool is_cleared_by_null(const wire::Field& field) {
  const wire::Field* nulls = field.containing_type()->FindFieldByName("clear");
  return (nulls != nullptr && wire::json_form(*nulls) == v1::JSON_FORM_NULLS) ||
         field.options().GetExtension(v1::json_object);
}

// The oneof that has an inline message among its fields, if there is one.
const google::protobuf::OneofDescriptor* inline_oneof(const JsonSchemas::Type& type) {
  for (int index = 0; index < type.field_count(); ++index) {
    const wire::Field& field = *type.field(index);
    if (wire::json_form(field) == v1::JSON_FORM_INLINE && field.real_containing_oneof()) {
      return field.real_containing_oneof();
    }
  }
  return nullptr;
}

}  // namespace

json::object object_with(std::string_view name, json::value value) {
  json::object object;
  object[name] = std::move(value);
  return object;
}

void set_description(json::object& described, const std::string& text) {
  if (!text.empty()) {
    described["description"] = text;
  }
}

std::vector<const wire::Field*> JsonSchemas::members_of(const Type& type) {
  std::vector<const wire::Field*> members;
  for (int index = 0; index < type.field_count(); ++index) {
    const wire::Field& field = *type.field(index);
    if (wire::json_form(field) == v1::JSON_FORM_INLINE) {
      std::ranges::copy(members_of(*field.message_type()), std::back_inserter(members));
    } else if (wire::json_form(field) != v1::JSON_FORM_NULLS) {
      members.push_back(&field);
    }
  }
  return members;
}

bool JsonSchemas::is_required(const wire::Field& field, Use use) {
  if (use == Use::kRequest) {
    return field.options().GetExtension(v1::required);
  }
  if (field.has_presence()) {
    return field.options().GetExtension(v1::always_set);
  }
  return wire::json_form(field) != v1::JSON_FORM_OMIT_EMPTY;
}

json::object JsonSchemas::reference_to(const Type& type, Use use) {
  if (use == Use::kReply) {
    in_replies_.insert(&type);
  }
  const bool has_two_schemas = use == Use::kRequest && in_replies_.contains(&type);

  json::object schema = of_type(type, use);
  set_description(schema, comments_.of(type));
  return define(schema_name(type) + (has_two_schemas ? "Input" : ""), schema);
}

json::object JsonSchemas::reference_to_body(const std::string& name, Fields members) {
  return define(name, of_members(members, Use::kRequest));
}

json::object JsonSchemas::define(const std::string& name, const json::object& schema) {
  LEVEE_CHECK(named_.emplace(name, schema).first->value() == json::value(schema));
  return object_with("$ref", json::string("#/components/schemas/" + name));
}

json::object JsonSchemas::of_type(const Type& type, Use use) {
  const google::protobuf::OneofDescriptor* oneof = inline_oneof(type);
  if (oneof == nullptr) {
    return of_members(members_of(type), use);
  }

  LEVEE_CHECK(oneof->field_count() == type.field_count());
  json::array alternatives;
  for (int index = 0; index < oneof->field_count(); ++index) {
    const wire::Field* field = oneof->field(index);
    if (wire::json_form(*field) == v1::JSON_FORM_INLINE) {
      alternatives.push_back(reference_to(*field->message_type(), use));
    } else {
      json::object alone = of_members({&field, 1}, use);
      alone["required"].emplace_array().emplace_back(field->name());
      alternatives.push_back(std::move(alone));
    }
  }
  return object_with("oneOf", std::move(alternatives));
}

json::object JsonSchemas::of_members(Fields members, Use use) {
  json::object properties;
  json::array required;

  for (const wire::Field* field : members) {
    json::object property = of_field(*field, use);
    if (use == Use::kRequest && is_cleared_by_null(*field)) {
      property = object_with("anyOf", json::array{property, schema_of_type("null")});
    }
    set_description(property, comments_.of(*field));
    properties[field->name()] = std::move(property);

    if (is_required(*field, use)) {
      required.emplace_back(field->name());
    }
  }

  json::object schema = schema_of_type("object");
  schema["properties"] = std::move(properties);
  schema["additionalProperties"] = false;
  if (!required.empty()) {
    schema["required"] = std::move(required);
  }
  return schema;
}

json::object JsonSchemas::of_field(const wire::Field& field, Use use) {
  if (!field.is_repeated()) {
    return of_value(field, use);
  }

  json::object list = schema_of_type("array");
  list["items"] = of_value(field, use);
  if (wire::json_form(field) == v1::JSON_FORM_NOT_EMPTY) {
    list["minItems"] = 1;
  }
  return list;
}

json::object JsonSchemas::of_value(const wire::Field& field, Use use) {
  if (wire::json_form(field) == v1::JSON_FORM_RAW) {
    return schema_of_raw_json(field);
  }
  if (field.options().jstype() == google::protobuf::FieldOptions::JS_STRING) {
    return schema_of_type("string", field.cpp_type_name());
  }
  if (field.containing_type() == v1::Error::descriptor() && field.name() == "code") {
    return define("ErrorCode", schema_of_error_code());
  }

  switch (field.cpp_type()) {
    case wire::Field::CPPTYPE_INT32:
      return schema_of_type("integer", "int32");
    case wire::Field::CPPTYPE_INT64:
    case wire::Field::CPPTYPE_UINT32:
    case wire::Field::CPPTYPE_UINT64:
      return schema_of_type("integer", "int64");
    case wire::Field::CPPTYPE_DOUBLE:
    case wire::Field::CPPTYPE_FLOAT:
      return schema_of_type("number", field.cpp_type_name());
    case wire::Field::CPPTYPE_BOOL:
      return schema_of_type("boolean");
    case wire::Field::CPPTYPE_STRING:
      return schema_of_type("string", field.type() == wire::Field::TYPE_BYTES ? "byte" : "");
    case wire::Field::CPPTYPE_ENUM:
      return define(schema_name(*field.enum_type()), schema_of_enum(*field.enum_type()));
    case wire::Field::CPPTYPE_MESSAGE:
      return wire::is_timestamp(field) ? schema_of_type("string", "date-time")
                                       : reference_to(*field.message_type(), use);
  }
  std::unreachable();
}

}  // namespace levee::api::http
