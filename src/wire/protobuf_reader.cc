#include "wire/protobuf_reader.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "wire/json_reader.h"

namespace levee::wire {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::internal::WireFormatLite;

// Walks through an encoded message, and counts what parsing it would allocate.
class ItemCounter {
 public:
  ItemCounter(std::string_view bytes, const Descriptor& type)
      : input_(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()), type_(type) {}

  Result<> check() { return walk(type_); }

  static Failure parse_failure(const Descriptor& type) {
    return invalid("the {} is malformed, or a string in it is not valid UTF-8", type.name());
  }

 private:
  static WireFormatLite::WireType wire_type_of(const Field& field) {
    return WireFormatLite::WireTypeForFieldType(
        static_cast<WireFormatLite::FieldType>(field.type()));
  }

  // No request's type contains itself, so the schema bounds the depth.
  Result<> walk(const Descriptor& type) {
    while (const std::uint32_t tag = input_.ReadTag()) {
      const WireFormatLite::WireType wire_type = WireFormatLite::GetTagWireType(tag);
      const Field* field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));

      if (field != nullptr && field->is_packable() &&
          wire_type == WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
        LEVEE_TRY(enter(*field));
        continue;
      }

      const bool is_known = field != nullptr && wire_type == wire_type_of(*field);
      if (!is_known || field->is_repeated()) {
        LEVEE_TRY(count(is_known ? field : nullptr));
      }
      LEVEE_TRY(is_known && field->message_type() != nullptr ? enter(*field) : skip(tag));
    }
    return {};
  }

  // Goes through a nested message, or a packed list.
  Result<> enter(const Field& field) {
    int length = 0;
    if (!input_.ReadVarintSizeAsInt(&length)) {
      return parse_failure(type_);
    }

    const auto outer = input_.PushLimit(length);
    if (field.message_type() != nullptr) {
      LEVEE_TRY(walk(*field.message_type()));
    } else {
      while (input_.BytesUntilLimit() > 0) {
        LEVEE_TRY(count(&field));
        LEVEE_TRY(skip(WireFormatLite::MakeTag(field.number(), wire_type_of(field))));
      }
    }
    input_.PopLimit(outer);
    return {};
  }

  // Proto3 has no groups, and one could hide any number of fields.
  Result<> skip(std::uint32_t tag) {
    if (WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_START_GROUP ||
        !WireFormatLite::SkipField(&input_, tag)) {
      return parse_failure(type_);
    }
    return {};
  }

  // Null stands for all unknown fields.
  Result<> count(const Field* field) {
    if (++counts_[field] <= kMaxListItems) {
      return {};
    }
    if (field == nullptr) {
      return invalid("the {} has more than {} unknown fields", type_.name(), kMaxListItems);
    }
    return invalid("{} has more than {} items", field->name(), kMaxListItems);
  }

  google::protobuf::io::CodedInputStream input_;
  const Descriptor& type_;
  absl::flat_hash_map<const Field*, int> counts_;
};

}  // namespace

Result<> read_protobuf(std::string_view bytes, Proto& message) {
  const Descriptor& type = *message.GetDescriptor();

  // An item takes at least a byte.
  if (bytes.size() > kMaxListItems) {
    LEVEE_TRY(ItemCounter(bytes, type).check());
  }
  if (!message.ParseFromArray(bytes.data(), bytes.size())) {
    return ItemCounter::parse_failure(type);
  }

  // Unknown fields would be kept for as long as the request, at many times their encoded size.
  message.DiscardUnknownFields();
  return {};
}

}  // namespace levee::wire
