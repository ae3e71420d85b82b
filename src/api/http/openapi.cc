#include "api/http/openapi.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "api/access/tokens.h"

namespace levee::api::http {
namespace {

namespace json = boost::json;
using google::protobuf::Descriptor;

constexpr std::string_view kFixedPart = R"({
  "openapi": "3.1.0",
  "info": {
    "title": "Levee",
    "version": "v1",
    "description": "Message history and a tenant-fair job queue."
  },
  "paths": {},
  "components": {
    "securitySchemes": {"token": {
      "type": "http",
      "scheme": "bearer",
      "description": "The scope `admin` includes the others. `metrics` opens only GET /metrics."
    }},
    "responses": {
      "Failure": {
        "description": "Only after the code `unknown` may something have been written.",
        "content": {"application/json": {"schema": {
          "type": "object",
          "required": ["error"],
          "properties": {"error": {"$ref": "#/components/schemas/Error"}}
        }}}
      }
    }
  }
})";

json::object schema_of_type(std::string_view type, std::string_view format = "") {
  json::object schema;
  schema["type"] = type;
  if (!format.empty()) {
    schema["format"] = format;
  }
  return schema;
}

json::object object_with(std::string_view name, json::value value) {
  json::object object;
  object[name] = std::move(value);
  return object;
}

json::object json_content(json::object schema) {
  return object_with("content",
                     object_with("application/json", object_with("schema", std::move(schema))));
}

// The JSON Schemas of the API's messages, in the forms that options.proto describes.
class Schemas {
 public:
  json::object reference_to(const Descriptor& type) {
    const std::string name = type.full_name().substr(type.file()->package().size() + 1);
    if (!named_.contains(name)) {
      json::object schema = object_of(type);
      named_[name] = std::move(schema);
    }
    return object_with("$ref", json::string("#/components/schemas/" + name));
  }

  json::object object_of(const Descriptor& type) {
    json::object schema = schema_of_type("object");
    add_properties(type, schema["properties"].emplace_object());
    schema["additionalProperties"] = false;
    return schema;
  }

  json::object take() { return std::move(named_); }

 private:
  void add_properties(const Descriptor& type, json::object& properties) {
    const wire::Field* nulls = type.FindFieldByName("clear");

    for (int index = 0; index < type.field_count(); ++index) {
      const wire::Field& field = *type.field(index);
      if (wire::json_form(field) == v1::JSON_FORM_INLINE) {
        add_properties(*field.message_type(), properties);
      } else if (wire::json_form(field) != v1::JSON_FORM_NULLS) {
        json::object schema = of_field(field);
        properties[field.name()] =
            nulls == nullptr ? schema
                             : object_with("anyOf", json::array{schema, schema_of_type("null")});
      }
    }
  }

  json::object of_field(const wire::Field& field) {
    if (!field.is_repeated()) {
      return of_value(field);
    }
    json::object list = schema_of_type("array");
    list["items"] = of_value(field);
    if (wire::json_form(field) == v1::JSON_FORM_OMIT_EMPTY) {
      list["description"] = "A reply leaves it out when it is empty.";
    }
    return list;
  }

  json::object of_value(const wire::Field& field) {
    if (wire::json_form(field) == v1::JSON_FORM_RAW) {
      return object_with("description", "Any JSON, which comes back unchanged.");
    }
    if (field.options().jstype() == google::protobuf::FieldOptions::JS_STRING) {
      return schema_of_type("string", "int64");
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
        return schema_of_type("number");
      case wire::Field::CPPTYPE_BOOL:
        return schema_of_type("boolean");
      case wire::Field::CPPTYPE_STRING:
        return schema_of_type("string", field.type() == wire::Field::TYPE_BYTES ? "byte" : "");
      case wire::Field::CPPTYPE_ENUM:
        return of_enum(*field.enum_type());
      case wire::Field::CPPTYPE_MESSAGE:
        return wire::is_timestamp(field) ? schema_of_type("string", "date-time")
                                         : reference_to(*field.message_type());
    }
    std::unreachable();
  }

  // The first value means "unspecified", and is left out.
  static json::object of_enum(const google::protobuf::EnumDescriptor& type) {
    json::object schema = schema_of_type("string");
    json::array& names = schema["enum"].emplace_array();
    for (int index = 1; index < type.value_count(); ++index) {
      names.emplace_back(wire::json_name(*type.value(index)));
    }
    return schema;
  }

  json::object named_;
};

// A request's fields are in its path, and then in the query or, if the method has one, the body.
void describe_request(json::object& described, const Operation& operation, Schemas& schemas) {
  const std::string& route = operation.options.route();
  const bool has_body = route.starts_with("POST") || route.starts_with("PATCH");

  json::object body = schemas.object_of(*operation.method.input_type());
  json::object fields = std::exchange(body["properties"].as_object(), {});
  json::array parameters;

  for (const auto& field : fields) {
    const bool is_in_path = route.contains("{" + std::string(field.key()) + "}");
    if (has_body && !is_in_path) {
      body["properties"].as_object()[field.key()] = field.value();
      continue;
    }

    json::object parameter = object_with("name", field.key());
    parameter["in"] = is_in_path ? "path" : "query";
    parameter["required"] = is_in_path;
    parameter["schema"] = field.value();
    parameters.push_back(std::move(parameter));
  }

  described["parameters"] = std::move(parameters);
  if (has_body) {
    described["requestBody"] = json_content(std::move(body));
  }
}

json::object describe_operation(const Operation& operation, Schemas& schemas) {
  json::array scopes;
  scopes.emplace_back(scope_name(operation.options.scope()));

  json::object described;
  described["operationId"] = operation.method.name();
  described["tags"].emplace_array().emplace_back(operation.method.service()->name());
  described["security"].emplace_array().push_back(object_with("token", std::move(scopes)));
  describe_request(described, operation, schemas);

  json::object success = json_content(schemas.reference_to(*operation.method.output_type()));
  success["description"] = "Success.";
  json::object& responses = described["responses"].emplace_object();
  responses["200"] = std::move(success);
  responses["default"] = object_with("$ref", "#/components/responses/Failure");
  return described;
}

}  // namespace

std::string describe_routes(const Dispatcher& dispatcher) {
  json::value document = json::parse(kFixedPart);
  Schemas schemas;
  schemas.reference_to(*v1::Error::descriptor());

  for (const Operation& operation : dispatcher.operations()) {
    if (operation.handler) {
      const std::pair<std::string, std::string> route =
          absl::StrSplit(operation.options.route(), ' ');
      json::value& path =
          document.at("paths").as_object().emplace(route.second, json::object()).first->value();
      path.as_object()[absl::AsciiStrToLower(route.first)] = describe_operation(operation, schemas);
    }
  }

  document.at("components").as_object()["schemas"] = schemas.take();
  return json::serialize(document);
}

}  // namespace levee::api::http
