#include "api/http/openapi.h"

#include <ranges>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "api/access/tokens.h"
#include "api/http/json_schemas.h"

namespace levee::api::http {
namespace {

namespace json = boost::json;
using Use = JsonSchemas::Use;

constexpr std::string_view kFixedPart = R"({
  "openapi": "3.1.0",
  "info": {
    "title": "Levee",
    "version": "v1",
    "description": "Message history and a tenant-fair job queue."
  },
  "tags": [],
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

json::object json_content(json::object schema) {
  return object_with("content",
                     object_with("application/json", object_with("schema", std::move(schema))));
}

class OpenApiWriter {
 public:
  std::string write(const Dispatcher& dispatcher);

 private:
  json::object describe(const Operation& operation);
  void add_request(json::object& described, const Operation& operation);
  json::object parameter_for(const wire::Field& field, bool is_in_path);

  const wire::Comments comments_;
  JsonSchemas schemas_{comments_};
};

std::string OpenApiWriter::write(const Dispatcher& dispatcher) {
  auto for_clients = std::views::filter(dispatcher.operations(), [](const Operation& operation) {
    return !operation.options.between_servers();
  });

  schemas_.reference_to(*v1::Error::descriptor(), Use::kReply);
  for (const Operation& operation : for_clients) {
    schemas_.reference_to(*operation.method.output_type(), Use::kReply);
  }

  json::value document = json::parse(kFixedPart);
  std::set<std::string> tags;
  for (const Operation& operation : for_clients) {
    if (operation.options.route().empty()) {
      continue;
    }

    const std::pair<std::string, std::string> route =
        absl::StrSplit(operation.options.route(), ' ');
    json::value& path =
        document.at("paths").as_object().emplace(route.second, json::object()).first->value();
    path.as_object()[absl::AsciiStrToLower(route.first)] = describe(operation);

    if (const auto& service = *operation.method.service(); tags.insert(service.name()).second) {
      json::object tag = object_with("name", json::string(service.name()));
      set_description(tag, comments_.of(service));
      document.at("tags").as_array().push_back(std::move(tag));
    }
  }

  document.at("components").as_object()["schemas"] = schemas_.take();
  return json::serialize(document);
}

json::object OpenApiWriter::describe(const Operation& operation) {
  json::array scopes;
  scopes.emplace_back(scope_name(operation.options.scope()));

  json::object described;
  described["operationId"] = operation.method.name();
  set_description(described, comments_.of(operation.method));
  described["tags"].emplace_array().emplace_back(operation.method.service()->name());
  described["security"].emplace_array().push_back(object_with("token", std::move(scopes)));
  add_request(described, operation);

  json::object success =
      json_content(schemas_.reference_to(*operation.method.output_type(), Use::kReply));
  success["description"] = "Success.";
  if (operation.stream_handler) {
    success["description"] = "Server-Sent Events. Each `data` is an Event, and each `id` a cursor.";
    success["content"] =
        object_with("text/event-stream", object_with("schema", object_with("type", "string")));
  }
  json::object& responses = described["responses"].emplace_object();
  responses["200"] = std::move(success);
  responses["default"] = object_with("$ref", "#/components/responses/Failure");
  return described;
}

// A request's fields are in its path, and then in the query or, if the method has one, the body.
void OpenApiWriter::add_request(json::object& described, const Operation& operation) {
  const std::string& route = operation.options.route();
  const bool has_body = !route.starts_with("GET") && !route.starts_with("DELETE");

  json::array parameters;
  std::vector<const wire::Field*> in_body;
  for (const wire::Field* field : JsonSchemas::members_of(*operation.method.input_type())) {
    const bool is_in_path = route.contains("{" + field->name() + "}");
    if (has_body && !is_in_path) {
      in_body.push_back(field);
    } else {
      parameters.push_back(parameter_for(*field, is_in_path));
    }
  }
  described["parameters"] = std::move(parameters);

  if (!in_body.empty()) {
    json::object body =
        json_content(schemas_.reference_to_body(operation.method.name() + "Body", in_body));
    body["required"] = std::ranges::any_of(in_body, [](const wire::Field* field) {
      return JsonSchemas::is_required(*field, Use::kRequest);
    });
    described["requestBody"] = std::move(body);
  }
}

json::object OpenApiWriter::parameter_for(const wire::Field& field, bool is_in_path) {
  json::object parameter = object_with("name", json::string(field.name()));
  parameter["in"] = is_in_path ? "path" : "query";
  parameter["required"] = is_in_path || JsonSchemas::is_required(field, Use::kRequest);
  parameter["schema"] = schemas_.of_field(field, Use::kRequest);
  set_description(parameter, comments_.of(field));
  return parameter;
}

}  // namespace

std::string describe_routes(const Dispatcher& dispatcher) {
  return OpenApiWriter().write(dispatcher);
}

}  // namespace levee::api::http
