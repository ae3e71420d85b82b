#pragma once

#include <cstdint>

#include "base/result.h"
#include "levee/v1/messages.pb.h"

namespace levee::archive {

// Where a reader of some file format delivers what it finds, in the file's order.
class RecordSink {
 public:
  virtual ~RecordSink() = default;

  // A failure is the sink's own, and ends the reading.
  virtual Result<> add(std::uint64_t line, const v1::ImportedMessage& message) = 0;

  virtual void refuse(std::uint64_t line, const Error& cause) = 0;
};

}  // namespace levee::archive
