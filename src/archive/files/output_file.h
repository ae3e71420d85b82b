#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

struct archive;

namespace levee::archive {

// A file or standard output, compressed if the name ends in .gz or .zst.
//
// A file is written under another name until `finish`, so a failure never leaves half an export,
// nor destroys the one that was there.
class OutputFile {
 public:
  // "-" is standard output.
  static Result<std::unique_ptr<OutputFile>> open(const std::string& path);

  explicit OutputFile(const std::string& path);
  ~OutputFile();

  Result<> write(std::string_view bytes);
  Result<> finish();

 private:
  Result<> check(bool succeeded) const;

  std::string path_;
  std::string temporary_path_;  // Empty where the output is not a plain file.
  std::unique_ptr<::archive, int (*)(::archive*)> writer_;
};

}  // namespace levee::archive
