#include "queue/storage/attachments.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"
#include "kv/damage.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kMaxSmallPartBytes = 1 << 10;
constexpr std::size_t kChunkBytes = 64 << 10;

// References to the part's size and to its bytes in the record.
auto fields_of_part(auto& job, JobPart part) {
  switch (part) {
    case JobPart::kResult:
      return job.result.fields();
    case JobPart::kProgress:
      return job.progress.fields();
    case JobPart::kPrerequisites:
      return job.prerequisites.fields();
    case JobPart::kPayload:
      break;
  }
  return std::tie(job.payload_bytes, job.small_payload);
}

std::string_view name_of_part(JobPart part) {
  switch (part) {
    case JobPart::kResult:
      return "result";
    case JobPart::kProgress:
      return "progress";
    case JobPart::kPrerequisites:
      return "list of prerequisites";
    case JobPart::kPayload:
      break;
  }
  return "payload";
}

std::size_t count_chunks(std::size_t size) {
  return size <= kMaxSmallPartBytes ? 0 : (size + kChunkBytes - 1) / kChunkBytes;
}

std::string chunk_key(const JobRecord& job, JobPart part, std::size_t index) {
  return keys::payload_chunk(job.name, std::to_underlying(part) + index);
}

}  // namespace

void write_part(kv::Transaction& transaction, JobRecord& job, JobPart part,
                std::string_view bytes) {
  auto [size, small] = fields_of_part(job, part);
  const std::size_t chunks = count_chunks(bytes.size());

  for (std::size_t index = 0; index < chunks; ++index) {
    transaction.put(chunk_key(job, part, index),
                    std::string(bytes.substr(index * kChunkBytes, kChunkBytes)));
  }
  for (std::size_t index = chunks; index < count_chunks(size); ++index) {
    transaction.erase(chunk_key(job, part, index));
  }

  size = bytes.size();
  small = chunks == 0 ? bytes : std::string_view();
}

void drop_all_parts(kv::Transaction& transaction, JobRecord& job) {
  for (const JobPart part : kJobParts) {
    write_part(transaction, job, part, "");
  }
}

std::optional<std::string> try_read_part(kv::Reader& reader, const JobRecord& job, JobPart part) {
  const auto [size, small] = fields_of_part(job, part);
  std::string bytes = small;

  if (std::vector<std::string> chunks(count_chunks(size)); !chunks.empty()) {
    for (std::size_t index = 0; index < chunks.size(); ++index) {
      chunks[index] = chunk_key(job, part, index);
    }
    for (const kv::Value& chunk : reader.get_many(chunks)) {
      bytes += chunk.value_or("");
    }
  }

  if (bytes.size() != size) {
    return std::nullopt;
  }
  return bytes;
}

std::string read_part(kv::Reader& reader, const JobRecord& job, JobPart part) {
  std::optional<std::string> bytes = try_read_part(reader, job, part);
  if (!bytes) {
    throw kv::Damage(keys::job(job.name), fmt::format("job {} has a damaged {}", quote(job.name.id),
                                                      name_of_part(part)));
  }
  return std::move(*bytes);
}

std::string take_part(kv::Reader& reader, JobRecord& job, JobPart part) {
  auto [size, small] = fields_of_part(job, part);
  return small.size() == size ? std::move(small) : read_part(reader, job, part);
}

bool has_chunk(const JobRecord& job, std::uint8_t index) {
  return std::ranges::any_of(kJobParts, [&](JobPart part) {
    const std::size_t first = std::to_underlying(part);
    return index >= first && index < first + count_chunks(std::get<0>(fields_of_part(job, part)));
  });
}

}  // namespace levee::queue
