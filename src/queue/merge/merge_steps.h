#pragma once

#include <optional>
#include <string>
#include <vector>

#include "queue/round/round_state.h"

// The transactions of a merge, in which one queue sends all that it holds to another.
namespace levee::queue {

struct MergedJob {
  JobRecord record;
  std::string payload;

  auto fields(this auto& self) { return std::tie(self.record.name.id, self.record, self.payload); }
};

template <class Settings>
struct NamedSettings {
  std::string environment;
  std::string function;
  Settings settings;

  auto fields(this auto& self) { return std::tie(self.environment, self.function, self.settings); }
};

// What goes to the other queue at one time. All but the defaults belong to one account.
struct MergeBatch {
  std::vector<NamedSettings<FunctionDefaults>> defaults;

  std::string account;
  AccountSettings settings;
  std::vector<NamedSettings<EnvironmentSettings>> environments;
  std::vector<NamedSettings<FunctionSettings>> functions;
  std::vector<MergedJob> jobs;

  std::size_t size() const;

  auto fields(this auto& self) {
    return std::tie(self.defaults, self.account, self.settings, self.environments, self.functions,
                    self.jobs);
  }
};

// A range of records to send. `read` adds a bounded part of `rest` to a batch, and advances `rest`.
struct MergeSource {
  kv::KeyRange rest;
  void (*read)(kv::Reader& reader, kv::KeyRange& rest, MergeBatch& batch);

  bool is_done() const { return rest.begin >= rest.end; }
};

MergeSource defaults_source();

// In the order in which they must be sent: the limits before the jobs that they restrict, and the
// jobs that hold slots before those that wait for one.
std::vector<MergeSource> sources_of(const std::string& account);

// For a batch from outside: gives each job its account, and checks it as an enqueue would.
Result<> validate_received(MergeBatch& batch);

// Adds a job in the state that it had, unless an earlier try has.
void adopt_job(RoundState& round, const MergedJob& merged);

}  // namespace levee::queue
