#pragma once

#include "cli/parser/command.h"

namespace levee::cli {

// Each command is defined in the file of its name in this folder.
Command serve_command();
Command send_command();
Command history_command();
Command search_command();
Command channels_command();
Command delete_command();
Command purge_command();
Command retention_command();
Command erase_command();
Command enqueue_command();
Command work_command();
Command jobs_command();
Command accounts_command();
Command functions_command();
Command schedules_command();
Command shards_command();
Command import_command();
Command export_command();
Command drop_slack_tokens_command();
Command backup_command();
Command restore_command();
Command check_command();
Command salvage_command();
Command ring_command();
Command migrate_command();
Command top_command();
Command partitions_command();
Command token_command();
Command demo_command();

}  // namespace levee::cli
