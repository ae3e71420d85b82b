#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include <boost/json/value.hpp>

#include "wire/comments.h"
#include "wire/schema.h"

namespace levee::api::http {

// The JSON Schemas of the API's messages, in the forms that options.proto describes.
//
// A request and a reply differ in which fields they must have, and in which may be null. So a type
// that is used in both has two schemas, and the name of the request's ends in "Input".
class JsonSchemas {
 public:
  using Type = google::protobuf::Descriptor;
  using Fields = std::span<const wire::Field* const>;

  enum class Use { kRequest, kReply };

  explicit JsonSchemas(const wire::Comments& comments) : comments_(comments) {}

  // The fields that appear in the type's JSON object, with those of its inline messages.
  static std::vector<const wire::Field*> members_of(const Type& type);

  static bool is_required(const wire::Field& field, Use use);

  // Each of these returns a reference to a schema in `take`. Refer to all replies before any
  // request, whose names depend on them.
  boost::json::object reference_to(const Type& type, Use use);
  boost::json::object reference_to_body(const std::string& name, Fields members);

  // Without the field's description.
  boost::json::object of_field(const wire::Field& field, Use use);

  // The schemas that have been referred to, by name.
  boost::json::object take() { return std::move(named_); }

 private:
  boost::json::object define(const std::string& name, const boost::json::object& schema);
  boost::json::object of_type(const Type& type, Use use);
  boost::json::object of_members(Fields members, Use use);
  boost::json::object of_value(const wire::Field& field, Use use);

  const wire::Comments& comments_;
  std::set<const Type*> in_replies_;
  boost::json::object named_;
};

boost::json::object object_with(std::string_view name, boost::json::value value);

// Does nothing if `text` is empty.
void set_description(boost::json::object& described, const std::string& text);

}  // namespace levee::api::http
