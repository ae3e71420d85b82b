#pragma once

#include <filesystem>
#include <string_view>

#include "client/client.h"

namespace levee::fuzz {

// The fuzz targets. On a fault each ends the process, through LEVEE_CHECK or a sanitizer.
void fuzz_formats(std::string_view input);
void fuzz_imports(std::string_view input);
void fuzz_records(std::string_view input);
void fuzz_requests(std::string_view input);
void fuzz_texts(std::string_view input);
void fuzz_tokens(std::string_view input);

// Both last for the whole run, so a fault may depend on earlier inputs.
const std::filesystem::path& scratch_folder();
client::Client& node();

}  // namespace levee::fuzz
