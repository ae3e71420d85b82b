#include "queue/testing/audit.h"

#include "base/text.h"
#include "kv/codec.h"
#include "queue/check/audit.h"
#include "queue/directory/identity.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

void visit_prefix(kv::Reader& reader, const std::string& prefix,
                  const std::function<void(const kv::KeyValue&)>& visit) {
  reader.for_each(kv::KeyRange::starting_with(prefix), [&](const kv::KeyValue& row) {
    visit(row);
    return true;
  });
}

// The accounts that the database serves.
std::vector<std::string> account_names(kv::Reader& reader) {
  const std::string prefix = keys::accounts();

  std::vector<std::string> names;
  visit_prefix(reader, prefix, [&](const kv::KeyValue& row) {
    if (kv::decode<AccountRecord>(row.key, row.value).is_served()) {
      names.push_back(row.key.substr(prefix.size()));
    }
  });
  return names;
}

bool is_bookkeeping(const std::string& key) {
  return key.starts_with(keys::directory()) || key.starts_with(keys::globals()) ||
         key.starts_with(keys::metadata());
}

bool is_settings_key(const std::string& key, const std::vector<std::string>& accounts) {
  return std::ranges::any_of(accounts, [&](const std::string& account) {
    return key.starts_with(keys::all_function_settings(account)) ||
           key.starts_with(keys::environment_settings(account, ""));
  });
}

}  // namespace

std::vector<JobRecord> stored_jobs(kv::Reader& reader) {
  std::vector<JobRecord> jobs;
  for (const std::string& account : account_names(reader)) {
    const std::string prefix = keys::jobs(account);
    visit_prefix(reader, prefix, [&](const kv::KeyValue& row) {
      jobs.push_back(decode_job(keys::job_of(row.key), row.value));
    });
  }
  return jobs;
}

std::vector<std::string> audit_problems(kv::Reader& reader) {
  std::vector<std::string> wrong;
  const auto report = [&](std::string problem) { wrong.push_back(std::move(problem)); };

  audit_database(reader, report);
  audit_placement(std::array{&reader}, report);
  return wrong;
}

std::vector<std::string> leftovers(kv::Reader& reader) {
  const std::vector<std::string> accounts = account_names(reader);
  const auto is_kept = [&](const std::string& key) {
    return (is_bookkeeping(key) && !key.starts_with(keys::moves())) ||
           is_settings_key(key, accounts) ||
           std::ranges::find(accounts, key, keys::account) != accounts.end();
  };

  std::vector<std::string> left;
  reader.for_each(keys::all(), [&](const kv::KeyValue& row) {
    if (!is_kept(row.key)) {
      left.push_back(printable(row.key));
    }
    return true;
  });
  return left;
}

std::vector<std::string> traces_of(kv::Reader& reader, const std::string& account) {
  std::vector<std::string> traces;
  reader.for_each(keys::all(), [&](const kv::KeyValue& row) {
    if (!is_bookkeeping(row.key) && (row.key.contains(account) || row.value.contains(account))) {
      traces.push_back(printable(row.key));
    }
    return true;
  });
  return traces;
}

}  // namespace levee::queue
