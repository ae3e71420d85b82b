#pragma once

#include <span>
#include <string>

#include <google/protobuf/descriptor.h>

#include "base/embedded_file.h"

namespace levee::wire {

// One file: the API's FileDescriptorSet, with its comments. cmake/proto.cmake writes the
// definition.
std::span<const EmbeddedFile> descriptor_files();

// The comments of the API's proto files, which generated code doesn't keep. Each function returns
// the comment above a declaration and the one after it, unwrapped, or an empty string.
class Comments {
 public:
  Comments();

  std::string of(const google::protobuf::ServiceDescriptor& service) const;
  std::string of(const google::protobuf::MethodDescriptor& method) const;
  std::string of(const google::protobuf::Descriptor& type) const;
  std::string of(const google::protobuf::FieldDescriptor& field) const;

 private:
  google::protobuf::DescriptorPool pool_;
};

}  // namespace levee::wire
