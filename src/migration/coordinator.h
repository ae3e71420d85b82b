#pragma once

#include "migration/scan_runner.h"

namespace levee::migration {

// Carries out an operator's commands, and advances the migration between them. Every node has one,
// and the record names the node whose coordinator is in charge.
//
// Call it on the first loop. The commands are those of migration.proto.
class Coordinator {
 public:
  Coordinator(Context context, Metrics& metrics);

  // Blocks, so the loops must still be running.
  ~Coordinator() { scope_.stop(); }

  // The node that commands should go to, if that isn't this one. For any loop.
  Task<Result<std::optional<int>>> other_in_charge();

  Task<Result<v1::MigrationStatus>> status();
  Task<Result<>> start(std::string url, v1::Pace pace);
  Task<Result<>> resume(v1::Pace pace);
  Task<Result<>> verify(bool repairs);
  Task<Result<>> cut_over();
  Task<Result<>> roll_back();
  Task<Result<>> finish();
  Task<Result<>> abort();

 private:
  Task<Result<MigrationRecord>> current_record();
  Task<> restart_scan();
  Task<Result<>> switch_sides(std::string_view command, v1::MigrationStatus::Phase from);
  Task<Result<>> end(MigrationRecord record);
  bool is_in_charge(const StoreRoute& route) const;

  Task<> keep_advancing();
  Task<Result<>> advance();
  Task<> keep_repairing();
  Task<Result<>> repair_round(const StoreRoute& route, bool is_thorough);

  Task<> finish_dropping();
  Task<> drop_old_history();

  const Context context_;
  Gauge& phase_;
  ScanRunner scans_;

  Semaphore command_turn_{1};
  bool retries_stuck_ = false;
  std::optional<std::string> advancing_problem_;
  std::optional<std::string> repairing_problem_;
  bool is_store_down_ = false;  // As the last round of repairs found.

  std::int64_t dropped_at_epoch_ = 0;
  std::optional<std::string> dropping_problem_;
  BlockingPool dropper_{1};
  Scope scope_;
};

}  // namespace levee::migration
