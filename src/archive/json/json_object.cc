#include "archive/json/json_object.h"

#include <algorithm>
#include <set>

#include <simdjson.h>

#include "archive/text/ascii.h"
#include "wire/json_reader.h"
#include "wire/json_syntax.h"
#include "wire/json_writer.h"

namespace levee::archive {
namespace {

// Valid JSON without its spaces, and with the padding that simdjson reads into.
std::string minified(std::string_view json) {
  std::string out(json.size() + simdjson::SIMDJSON_PADDING, '\0');
  std::size_t size = 0;
  const simdjson::error_code error = simdjson::minify(json.data(), json.size(), out.data(), size);
  LEVEE_CHECK(error == simdjson::SUCCESS);
  out.resize(size);
  return out;
}

simdjson::ondemand::parser& shared_parser() {
  thread_local simdjson::ondemand::parser parser;
  return parser;
}

}  // namespace

Result<JsonObject> JsonObject::parse(std::string_view json) {
  if (!trim(json).starts_with('{')) {
    return invalid("the record is not a JSON object");
  }

  const Result<std::string> checked = wire::checked_json("the record", json);
  if (checked) {
    return from_valid_json(json);
  }

  // The place is not one in the file, since the record may begin anywhere in a line.
  if (const std::optional<wire::JsonSyntaxError> error = wire::find_syntax_error(json)) {
    return invalid("malformed JSON at {} of the record: {}", error->place(), error->mend);
  }
  return Failure(checked.error());
}

JsonObject JsonObject::from_valid_json(std::string_view json) {
  const std::string text = minified(json);
  simdjson::ondemand::document document = shared_parser().iterate(text, text.capacity());

  JsonObject fields;
  for (auto each : document.get_object()) {
    NamedValue member{.name = std::string(each.unescaped_key().value())};
    simdjson::ondemand::value value = each.value();
    member.is_string = value.type() == simdjson::ondemand::json_type::string;
    member.text =
        member.is_string ? value.get_string().value() : simdjson::to_json_string(value).value();

    const bool is_absent =
        member.is_string ? member.text.empty()
                         : member.text == "null" || member.text == "[]" || member.text == "{}";
    if (!is_absent) {
      fields.members_.push_back(std::move(member));
    }
  }
  return fields;
}

bool JsonObject::is_list(std::string_view name) const {
  return !is_string(name) && text(name).starts_with('[');
}

bool JsonObject::is_string(std::string_view name) const {
  const NamedValue* member = find(name);
  return member != nullptr && member->is_string;
}

std::string_view JsonObject::text(std::string_view name) const {
  const NamedValue* member = find(name);
  return member != nullptr ? std::string_view(member->text) : std::string_view();
}

JsonObject JsonObject::object(std::string_view name) const {
  return !is_string(name) && text(name).starts_with('{') ? from_valid_json(text(name))
                                                         : JsonObject();
}

std::vector<JsonObject> JsonObject::list_items(std::string_view name) const {
  if (!is_list(name)) {
    return {};
  }

  const std::string list = minified(text(name));
  simdjson::ondemand::document document = shared_parser().iterate(list, list.capacity());
  std::vector<std::string> objects;
  for (simdjson::ondemand::value item : document.get_array()) {
    const std::string_view json = simdjson::to_json_string(item).value();
    objects.push_back(json.starts_with('{') ? std::string(json)
                                            : fmt::format(R"({{"text":{}}})", json));
  }

  // Parsing the items reuses the parser, so it has to wait until the whole list has been read.
  std::vector<JsonObject> parts;
  std::ranges::transform(objects, std::back_inserter(parts), from_valid_json);
  return parts;
}

std::vector<std::string> JsonObject::list_texts(std::string_view name,
                                                std::string_view inner) const {
  std::vector<std::string> texts;
  for (const JsonObject& item : list_items(name)) {
    texts.emplace_back(item.text(inner));
  }
  return texts;
}

std::string JsonObject::take(std::string_view name) {
  std::string taken(text(name));
  erase(name);
  return taken;
}

void JsonObject::erase(std::string_view name) {
  std::erase_if(members_, [&](const NamedValue& member) { return member.name == name; });
}

void JsonObject::add(std::string_view name, std::string_view text) {
  if (!has(name)) {
    append(name, text);
  }
}

void JsonObject::add_json(std::string_view name, std::string_view json) {
  if (!has(name)) {
    members_.push_back({.name = std::string(name), .text = std::string(json)});
  }
}

void JsonObject::add_all(const JsonObject& others) {
  std::set<std::string> used;
  for (const NamedValue& member : members_) {
    used.insert(member.name);
  }
  std::ranges::copy_if(others.members_, std::back_inserter(members_),
                       [&](const NamedValue& member) { return !used.contains(member.name); });
}

void JsonObject::append(std::string_view name, std::string_view text) {
  if (!text.empty()) {
    members_.push_back({.name = std::string(name), .text = std::string(text), .is_string = true});
  }
}

void JsonObject::shrink_to(std::size_t max_bytes) {
  constexpr int kMaxOmitted = 8;

  std::string names;
  for (int count = 0; count < kMaxOmitted && to_json().size() > max_bytes; ++count) {
    erase("omitted");
    const auto longest = std::ranges::max_element(
        members_, {}, [](const NamedValue& member) { return member.text.size(); });
    if (longest == members_.end()) {
      return add_json("omitted", fmt::format("[{}]", names));
    }

    names += names.empty() ? "" : ",";
    wire::append_json_string(names, longest->name);
    members_.erase(longest);
    add_json("omitted", fmt::format("[{}]", names));
  }
}

std::string JsonObject::to_json() const {
  std::string json = "{";
  for (const NamedValue& member : members_) {
    json += json.size() > 1 ? "," : "";
    wire::append_json_string(json, member.name);
    json += ':';
    if (member.is_string) {
      wire::append_json_string(json, member.text);
    } else {
      json += member.text;
    }
  }
  return json + "}";
}

const JsonObject::NamedValue* JsonObject::find(std::string_view name) const {
  const auto found = std::ranges::find(members_, name, &NamedValue::name);
  return found != members_.end() ? &*found : nullptr;
}

}  // namespace levee::archive
