#include "archive/writing/import_batcher.h"

#include "archive/writing/import_calls.h"
#include "wire/json_reader.h"

namespace levee::archive {
namespace {

// A batch ends at the first new millisecond after it reaches the target size. A millisecond is
// split between batches only at the API's limits.
constexpr std::size_t kTargetBatchBytes = 512 << 10;
constexpr std::size_t kMaxBatchBytes = wire::kMaxRequestBytes / 2;

// About what the message takes in a request.
std::size_t request_bytes(const CheckedMessage& checked) {
  constexpr std::size_t kOverheadBytes = 24;
  constexpr std::size_t kListItemBytes = 3;

  const messages::Message& message = checked.import.message;
  std::size_t bytes = kOverheadBytes + checked.channel.size() + message.author_id.size() +
                      message.content.size() + message.metadata.size();
  for (const std::string& user : message.mentions) {
    bytes += kListItemBytes + user.size();
  }
  return bytes;
}

}  // namespace

Result<> ImportBatcher::add(StagedRecord&& staged) {
  if (time_of(staged.id()) != time_ || staged.channel != channel_) {
    return add_first_of_millisecond(std::move(staged));
  }
  if (duplicates_.empty()) {
    count_first_of_millisecond();
  }
  if (is_full()) {
    LEVEE_TRY(split_millisecond());
  }

  const messages::Fingerprint fingerprint = staged.import.match_fingerprint();
  DuplicateCounts& duplicates = duplicates_[fingerprint];
  const std::uint32_t count_in_series = ++in_series_[{fingerprint, staged.series}];
  const bool is_repeat = staged.import.has_id
                             ? std::exchange(duplicates.last_id, staged.id()) == staged.id()
                             : count_in_series <= duplicates.gathered;
  if (is_repeat) {
    if (staged.import.has_id && duplicates.last_index) {
      merge_items(gathering_.records.at(*duplicates.last_index).chat, staged.chat);
    }
    return on_result_(staged,
                      messages::Imported{messages::ImportOutcome::kAlreadyThere, kIdOfRepeat});
  }

  ++duplicates.gathered;
  duplicates.last_index = gathering_.records.size();
  staged.import.earlier_twins = duplicates.sent;
  gather(std::move(staged));
  return {};
}

Result<> ImportBatcher::add_first_of_millisecond(StagedRecord&& staged) {
  if (staged.channel != channel_) {
    channel_ = staged.channel;
  }
  time_ = time_of(staged.id());
  if (!duplicates_.empty()) {
    duplicates_.clear();
    in_series_.clear();
  }

  if (is_full() || gathering_.bytes >= kTargetBatchBytes) {
    LEVEE_TRY(send());
  }
  gather(std::move(staged));
  return {};
}

// That record is the last that was gathered.
void ImportBatcher::count_first_of_millisecond() {
  const messages::Import& first = gathering_.parts.back().imports.back();
  const messages::Fingerprint fingerprint = first.match_fingerprint();

  in_series_[{fingerprint, gathering_.records.back().series}] = 1;
  duplicates_[fingerprint] = {
      .gathered = 1,
      .last_id = first.has_id ? std::optional(first.message.id) : std::nullopt,
      .last_index = gathering_.records.size() - 1,
  };
}

Result<> ImportBatcher::split_millisecond() {
  for (auto& [fingerprint, duplicates] : duplicates_) {
    duplicates.sent = duplicates.gathered;
    duplicates.last_index.reset();
  }
  return send();
}

void ImportBatcher::gather(StagedRecord&& staged) {
  std::vector<client::ChannelImports>& parts = gathering_.parts;
  if (parts.empty() || parts.back().channel != staged.channel) {
    const std::size_t likely_count = parts.empty() ? 0 : parts.back().imports.size();
    parts.emplace_back(staged.channel).imports.reserve(likely_count);
  }

  gathering_.bytes += request_bytes(staged);
  staged.import.dry_run = is_dry_run_;
  if (is_dry_run_) {
    parts.back().imports.push_back(staged.import);
  } else {
    parts.back().imports.push_back(std::move(staged.import));
  }
  gathering_.records.push_back(std::move(staged));
}

bool ImportBatcher::is_full() const {
  return gathering_.bytes >= kMaxBatchBytes || gathering_.records.size() == wire::kMaxListItems;
}

Result<> ImportBatcher::flush() {
  LEVEE_TRY(send());
  return deliver_results();
}

Result<> ImportBatcher::send() {
  LEVEE_TRY(deliver_results());
  std::swap(gathering_, sent_);
  results_ =
      std::async(std::launch::async, send_parts, std::ref(client_), std::exchange(sent_.parts, {}));
  return {};
}

Result<> ImportBatcher::deliver_results() {
  if (!results_.valid()) {
    return {};
  }

  const std::vector<messages::ImportResult> results = LEVEE_TRY(results_.get());
  for (std::size_t index = 0; index < results.size(); ++index) {
    LEVEE_TRY(on_result_(sent_.records.at(index), results[index]));
  }

  sent_.records.clear();
  sent_.bytes = 0;
  return {};
}

}  // namespace levee::archive
