#pragma once

#include <algorithm>
#include <cstdint>

namespace levee::queue {

// A limit on how many accounts a scheduler's worker groups track together. While it isn't used up,
// a group may take what it needs. After that, each may keep an equal part.
class Budget {
 public:
  explicit Budget(std::int64_t limit) : limit_(limit) {}
  Budget(const Budget&) = delete;

  // One group's use of the budget, which must outlive it.
  class Claim {
   public:
    explicit Claim(Budget& budget) : budget_(budget) { ++budget_.claims_; }
    Claim(const Claim&) = delete;

    ~Claim() {
      budget_.used_ -= used_;
      --budget_.claims_;
    }

    // Records what the group uses. Returns how much more it may use, which is negative if it has
    // too much.
    std::int64_t room(std::int64_t used) {
      budget_.used_ += used - used_;
      used_ = used;

      const std::int64_t equal_part = std::max<std::int64_t>(budget_.limit_ / budget_.claims_, 1);
      return std::max(budget_.limit_ - budget_.used_, equal_part - used);
    }

   private:
    Budget& budget_;
    std::int64_t used_ = 0;
  };

 private:
  const std::int64_t limit_;
  std::int64_t used_ = 0;
  std::int64_t claims_ = 0;
};

}  // namespace levee::queue
