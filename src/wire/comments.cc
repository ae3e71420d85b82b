#include "wire/comments.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <google/protobuf/descriptor.pb.h>

#include "base/result.h"

namespace levee::wire {
namespace {

template <class Declaration>
std::string comment_on(const Declaration* declaration) {
  google::protobuf::SourceLocation source;
  LEVEE_CHECK(declaration != nullptr && declaration->GetSourceLocation(&source));

  // A line keeps the space that follows its slashes, and an empty line ends a paragraph.
  std::string text = absl::StrReplaceAll(source.leading_comments + source.trailing_comments,
                                         {{"\n\n ", "\n\n"}, {"\n ", " "}});
  absl::StripAsciiWhitespace(&text);
  return text;
}

}  // namespace

Comments::Comments() {
  const std::string_view bytes = descriptor_files().front().bytes;
  google::protobuf::FileDescriptorSet files;
  LEVEE_CHECK(files.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())));

  // protoc lists a file after those that it imports.
  for (const google::protobuf::FileDescriptorProto& file : files.file()) {
    LEVEE_CHECK(pool_.BuildFile(file) != nullptr);
  }
}

std::string Comments::of(const google::protobuf::ServiceDescriptor& service) const {
  return comment_on(pool_.FindServiceByName(service.full_name()));
}

std::string Comments::of(const google::protobuf::MethodDescriptor& method) const {
  return comment_on(pool_.FindMethodByName(method.full_name()));
}

std::string Comments::of(const google::protobuf::Descriptor& type) const {
  return comment_on(pool_.FindMessageTypeByName(type.full_name()));
}

std::string Comments::of(const google::protobuf::FieldDescriptor& field) const {
  return comment_on(pool_.FindFieldByName(field.full_name()));
}

}  // namespace levee::wire
