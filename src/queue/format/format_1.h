#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "kv/kv.h"

namespace levee::queue {

// The UpgradeStep from format 1, whose records can't gain a field because they don't say how many
// they have. It writes that number before each struct, and counts the delayed jobs again, by
// function. Nothing else reads format 1.
std::optional<std::string> add_field_counts(kv::Transaction& transaction, const std::string& cursor,
                                            std::size_t bytes);

// Whether most of a sample of the records parse in format 1. One record proves nothing: it may be
// damaged, and a few values of later formats happen to parse too.
bool has_format_1_records(kv::Reader& reader);

}  // namespace levee::queue
