#include "messages/chat/side_draft.h"

#include "messages/chat/side_reads.h"

namespace levee::messages {

void SideDraft::request(SideKey key) {
  if (slots_.try_emplace(key).second) {
    requested_.push_back(std::move(key));
  }
}

Task<Result<>> SideDraft::load(LiveStore& store) {
  auto records = LEVEE_CO_TRY(co_await find_records(store, std::exchange(requested_, {})));
  for (std::optional<SideRecord>& record : records) {
    if (record) {
      versions_.raise_floor(record->version);
      slots_[record->key] = {Slot::State::kStored, std::move(record->value), record->version};
    }
  }
  co_return Result<>();
}

const std::string* SideDraft::find(const SideKey& key) const {
  const auto found = slots_.find(key);
  return found != slots_.end() && found->second.value ? &*found->second.value : nullptr;
}

bool SideDraft::has_ever_had(const SideKey& key) const {
  const auto found = slots_.find(key);
  return found != slots_.end() && found->second.state != Slot::State::kAbsent;
}

bool SideDraft::is_unchanged_since(const SideKey& key, Version version) const {
  const auto found = slots_.find(key);
  return found != slots_.end() && found->second.state == Slot::State::kStored &&
         found->second.value && found->second.version <= version;
}

void SideDraft::put(SideKey key, std::string value, std::optional<Version> version) {
  slots_[std::move(key)] = {Slot::State::kWritten, std::move(value), version};
}

void SideDraft::remove(SideKey key) {
  slots_[std::move(key)] = {Slot::State::kWritten};
}

std::vector<SideRecord> SideDraft::take_written() && {
  std::erase_if(slots_,
                [](const auto& entry) { return entry.second.state != Slot::State::kWritten; });
  if (slots_.empty()) {
    return {};
  }

  const Version last = versions_.next();
  std::vector<SideRecord> records;
  records.reserve(slots_.size());
  while (!slots_.empty()) {
    auto node = slots_.extract(slots_.begin());
    Slot& slot = node.mapped();
    records.push_back({std::move(node.key()), slot.version.value_or(last), std::move(slot.value)});
  }
  return records;
}

}  // namespace levee::messages
