#include "queue/storage/debounce_index.h"

#include "kv/codec.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {

std::optional<JobRecord> find_in_debounce_index(kv::Reader& reader, const FunctionPath& path,
                                                std::string_view debounce_key) {
  const std::string entry = keys::debounce_entry(path, debounce_key);
  const kv::Value id = reader.get(entry);
  if (!id) {
    return std::nullopt;
  }

  JobRecord job = load_listed_job(reader, {path.account, kv::decode<std::string>(entry, *id)});
  if (job.stage != Stage::kWaiting || job.debounce_key != debounce_key || job.path() != path) {
    throw kv::Damage(entry, "the debounce index lists a job that doesn't wait under that key");
  }
  return job;
}

void add_to_debounce_index(kv::Transaction& transaction, JobRecord& job) {
  if (job.debounce_key.empty()) {
    return;
  }

  const std::string entry = keys::debounce_entry(job.path(), job.debounce_key);
  const std::string id = kv::encode(job.name.id);
  if (transaction.get(entry).value_or(id) == id) {
    transaction.put(entry, id);
  } else {
    job.debounce_key.clear();
  }
}

void remove_from_debounce_index(kv::Transaction& transaction, JobRecord& job) {
  if (!job.debounce_key.empty()) {
    transaction.erase(keys::debounce_entry(job.path(), job.debounce_key));
    job.debounce_key.clear();
  }
}

}  // namespace levee::queue
