#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "queue/erased.h"
#include "queue/routing/account_router.h"

namespace levee::queue {

// Erases accounts step by step: first the data, then the timers of every tier, and at last the
// account itself. It keeps its position only in memory, since to begin again merely finds less to
// do. It belongs to the tiers' loop.
class AccountEraser {
 public:
  explicit AccountEraser(AccountRouter& router) : router_(router), tiers_(router.tiers()) {}

  // As Service::erase_account.
  Task<Result<ErasedJobs>> step(std::string account);

 private:
  struct Position {
    std::size_t range = 0;  // Among `ranges_to_erase`.
    std::size_t tier = 0;   // After the last range: whose timers are searched.
    std::string cursor;     // The next key of that range, or of those timers.
  };

  Task<Result<ErasedJobs>> erase_data(const std::string& account, kv::KeyRange range,
                                      Position& position);
  Task<Result<>> search_timers(const std::string& account, Position& position);
  Task<Result<bool>> bring_to_default_tier(const std::string& account);
  Task<Result<bool>> remove_if_empty(const std::string& account);

  AccountRouter& router_;
  Tiers& tiers_;
  std::map<std::string, Position> positions_;
};

}  // namespace levee::queue
