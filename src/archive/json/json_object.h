#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace levee::archive {

// The members of a JSON object, each as it was written, so that no number is ever rounded. A reader
// takes out those that a message has a field for, and what is left becomes its metadata. A member
// that is null, "", [] or {} counts as absent.
class JsonObject {
 public:
  static Result<JsonObject> parse(std::string_view json);

  bool has(std::string_view name) const { return find(name) != nullptr; }
  bool is_list(std::string_view name) const;
  bool is_string(std::string_view name) const;

  // A string's text, a number's digits, or else the member's JSON. Empty if it is absent.
  std::string_view text(std::string_view name) const;

  // Empty unless the member is an object.
  JsonObject object(std::string_view name) const;

  // The items of a list. An item that isn't an object is wrapped as {"text": item}.
  std::vector<JsonObject> list_items(std::string_view name) const;

  // The text of each item of a list, or of the member `inner` of each.
  std::vector<std::string> list_texts(std::string_view name, std::string_view inner = "text") const;

  std::string take(std::string_view name);
  void erase(std::string_view name);

  // These do nothing if the name is in use.
  void add(std::string_view name, std::string_view text);
  void add_json(std::string_view name, std::string_view json);
  void add_all(const JsonObject& others);

  // Like `add`, for a name that is known to be unused.
  void append(std::string_view name, std::string_view text);

  // Takes out the longest members until the JSON fits, and lists their names as "omitted".
  void shrink_to(std::size_t max_bytes);

  std::string to_json() const;

 private:
  struct NamedValue {
    std::string name;
    std::string text;
    bool is_string = false;
  };

  static JsonObject from_valid_json(std::string_view json);
  const NamedValue* find(std::string_view name) const;

  std::vector<NamedValue> members_;
};

}  // namespace levee::archive
