#include "api/admission/transfer_budget.h"

namespace levee::api {
namespace {

void run_callbacks(const std::vector<std::function<void()>>& callbacks) {
  for (const std::function<void()>& callback : callbacks) {
    callback();
  }
}

}  // namespace

void TransferBudget::drop_stalled() {
  const Time cutoff = clock_.now() - kStalled;

  DropCallbacks callbacks;
  {
    const std::scoped_lock lock(mutex_);
    while (!oldest_first_.empty() && oldest_first_.front()->began_ <= cutoff) {
      callbacks.push_back(drop(*oldest_first_.front()));
    }
  }
  run_callbacks(callbacks);
}

void TransferBudget::add_bytes(const Transfer& transfer) {
  total_ += transfer.own_bytes_;
  if (transfer.reply_ != nullptr && ++readers_[transfer.reply_] == 1) {
    total_ += transfer.reply_bytes_;
  }
}

void TransferBudget::subtract_bytes(const Transfer& transfer) {
  total_ -= transfer.own_bytes_;
  if (transfer.reply_ != nullptr && --readers_[transfer.reply_] == 0) {
    total_ -= transfer.reply_bytes_;
    readers_.erase(transfer.reply_);
  }
}

void TransferBudget::unlink(Transfer& transfer) {
  if (transfer.position_) {
    oldest_first_.erase(*transfer.position_);
    transfer.position_.reset();
  }
}

std::function<void()> TransferBudget::drop(Transfer& transfer) {
  subtract_bytes(transfer);
  unlink(transfer);
  transfer.is_dropped_ = true;
  dropped_.Increment();
  return std::move(transfer.on_drop_);
}

TransferBudget::DropCallbacks TransferBudget::evict_for(Transfer& requester) {
  const std::size_t limit = requester.size() <= kSmallBytes ? capacity_ : capacity_ - capacity_ / 8;

  DropCallbacks callbacks;
  while (total_ > limit && !requester.is_dropped_) {
    Transfer* const victim = choose_victim(requester);
    if (victim == nullptr) {
      break;
    }

    std::function<void()> callback = drop(*victim);
    if (victim != &requester) {
      callbacks.push_back(std::move(callback));
    }
  }
  return callbacks;
}

Transfer* TransferBudget::choose_victim(Transfer& requester) const {
  Transfer* const oldest = oldest_first_.front();
  if (oldest != &requester && clock_.now() - oldest->began_ >= kSlow) {
    return oldest;
  }

  const std::size_t mean = total_ / oldest_first_.size();
  const auto large =
      std::find_if(oldest_first_.rbegin(), oldest_first_.rend(),
                   [mean](Transfer* each) { return each->may_refuse_ && each->size() >= mean; });
  if (large != oldest_first_.rend()) {
    return *large;
  }

  // The budget is used up by replies, or by requests that are complete.
  if (requester.may_refuse_ && requester.size() > kSmallBytes) {
    return &requester;
  }
  const auto other = std::ranges::find_if(oldest_first_, [&requester](Transfer* each) {
    return each != &requester && each->size() > kSmallBytes;
  });
  if (other != oldest_first_.end()) {
    return *other;
  }
  return requester.may_refuse_ ? &requester : nullptr;
}

Transfer::Transfer(TransferBudget& budget, std::function<void()> on_drop)
    : budget_(budget), on_drop_(std::move(on_drop)), began_(budget.clock_.now()) {
  const std::scoped_lock lock(budget_.mutex_);
  position_ = budget_.oldest_first_.insert(budget_.oldest_first_.end(), this);
}

Transfer::~Transfer() {
  const std::scoped_lock lock(budget_.mutex_);
  if (!is_dropped_) {
    budget_.subtract_bytes(*this);
    budget_.unlink(*this);
  }
}

bool Transfer::grow_to(std::size_t bytes) {
  std::unique_lock lock(budget_.mutex_);
  if (!position_ || bytes <= own_bytes_) {
    return !is_dropped_;
  }

  budget_.total_ += bytes - std::exchange(own_bytes_, bytes);
  const TransferBudget::DropCallbacks callbacks = budget_.evict_for(*this);
  const bool is_kept = !is_dropped_;
  lock.unlock();

  run_callbacks(callbacks);
  return is_kept;
}

bool Transfer::complete() {
  const std::scoped_lock lock(budget_.mutex_);
  budget_.unlink(*this);
  return !is_dropped_;
}

bool Transfer::send(const Reply& reply, std::size_t overhead, bool may_refuse) {
  std::unique_lock lock(budget_.mutex_);
  if (is_dropped_) {
    return false;
  }

  own_bytes_ = overhead;
  reply_ = reply.get();
  reply_bytes_ = reply ? reply->size() : 0;
  may_refuse_ = may_refuse;
  budget_.add_bytes(*this);

  const TransferBudget::DropCallbacks callbacks = budget_.evict_for(*this);
  const bool is_kept = !is_dropped_;
  may_refuse_ = false;
  lock.unlock();

  run_callbacks(callbacks);
  return is_kept;
}

}  // namespace levee::api
