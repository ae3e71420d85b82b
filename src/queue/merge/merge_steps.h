#pragma once

#include <optional>
#include <string>
#include <vector>

#include "queue/round/round_state.h"

// The sender's transactions in a merge, in which one queue sends all that it holds to another.
namespace levee::queue {

inline constexpr std::size_t kRowsPerMergeBatch = 200;

// The parts are beside the record, which says that it has none.
struct MergedJob {
  JobRecord record;
  std::string payload;
  std::string result;
  std::string progress;
  std::vector<Prerequisite> prerequisites;  // Those that have completed have no serial number.

  auto fields(this auto& self) {
    return std::tie(self.record.name.id, self.record, self.payload, self.result, self.progress,
                    self.prerequisites);
  }
};

JobRecord without_parts(JobRecord job);

struct MergedSchedule {
  std::string id;
  ScheduleRecord record;

  auto fields(this auto& self) { return std::tie(self.id, self.record); }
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
  std::vector<MergedSchedule> schedules;

  std::size_t size() const;

  auto fields(this auto& self) {
    return std::tie(self.defaults, self.account, self.settings, self.environments, self.functions,
                    self.jobs, self.schedules);
  }
};

// A range of records to send. `read` adds a bounded part of `rest` to a batch, and advances `rest`.
struct MergeSource {
  kv::KeyRange rest;
  void (*read)(kv::Reader& reader, kv::KeyRange& rest, MergeBatch& batch);

  bool is_done() const { return rest.begin >= rest.end; }
};

MergeSource defaults_source();

// In the order in which they must be sent: the limits before the jobs that they restrict, the
// schedules before the jobs that they make, the dependents before any prerequisite can complete,
// and the jobs that hold slots before those that wait for one.
std::vector<MergeSource> sources_of(const std::string& account);

// These do a bounded piece of their work, and return whether there may be more.
//
// Before an account is sent: tells dependents of the prerequisites that have ended. Those would
// never end in the other queue.
bool settle_some_dependents(RoundState& round, const std::string& account);

// After it: erases the edges of the jobs that were sent, from `cursor` on, and advances that.
bool erase_some_edges(RoundState& round, const std::string& account, std::string& cursor);

// Erases the jobs and schedules of a batch that the other queue has accepted.
void erase_sent(RoundState& round, const MergeBatch& batch);

}  // namespace levee::queue
