#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>

#include "wire/schema.h"

namespace levee::api {

// The fields of one type of request that have the option `names`, at any depth. options.proto says
// what each mark means. Thread-safe.
class NamedFields {
 public:
  // Returns false to end the walk. The name hasn't been checked, so it could be of any length.
  using Visitor = absl::FunctionRef<bool(std::string_view name)>;

  explicit NamedFields(const google::protobuf::Descriptor& type);

  bool has(v1::Names kind) const;

  // The request's own field that holds its one channel. Null if it has none, or a list of them.
  const wire::Field* sole_channel() const;

  // Visits each name of this kind, and returns whether the visitor accepted them all. A field of
  // the request itself that is absent is passed over. In an item of a list it is an empty name.
  bool all_of(const wire::Proto& request, v1::Names kind, Visitor visitor) const;

  std::optional<std::string_view> first(const wire::Proto& request, v1::Names kind) const;

  // Puts `name` into each field of this kind that is absent or empty.
  void set_default(wire::Proto& request, v1::Names kind, const std::string& name) const;

 private:
  struct Marked {
    v1::Names kind;
    std::vector<const wire::Field*> path;  // Fields of message types, and last the string.
  };

  void add_fields_of(const google::protobuf::Descriptor& type,
                     std::vector<const wire::Field*>& path);

  std::vector<Marked> fields_;
};

}  // namespace levee::api
