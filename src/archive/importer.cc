#include "archive/importer.h"

#include <absl/container/flat_hash_map.h>

#include "archive/json_lines.h"
#include "archive/sorter.h"
#include "base/bytes.h"
#include "wire/json_reader.h"
#include "wire/message_requests.h"

namespace levee::archive {
namespace {

// A batch ends at the first new millisecond after this size. Only at the API's limits is one cut.
constexpr std::size_t kUsualBatchBytes = 512 << 10;
constexpr std::size_t kMaxBatchBytes = wire::kMaxRequestBytes / 2;

constexpr std::uint64_t kProgressEvery = 4096;

// A message as it is sorted: by channel and millisecond, those with an ID first, then by line.
struct SortedLine {
  static void encode(ByteWriter& out, std::uint64_t line, const v1::ImportedMessage& message,
                     messages::MessageId id) {
    out.name(message.channel_id()).ascending(to_unix_ms(time_of(id)));
    out.byte(message.has_id() ? 0 : 1).ascending(number(id)).ascending(line);
    out.raw(message.SerializeAsString());
  }

  explicit SortedLine(std::string_view record) {
    ByteReader in(record);
    millisecond = record.substr(0, in.name().size() + 1 + sizeof(std::int64_t));
    in.ascending();
    in.byte();
    in.ascending();
    line = in.ascending();
    message = in.rest();
  }

  std::string_view millisecond;  // With its channel.
  std::uint64_t line = 0;
  std::string_view message;
};

// Sends a batch, and counts what became of each message. `refuse` takes its index in the batch.
Result<> send_and_count(client::Client& client, const v1::ImportMessagesRequest& batch,
                        ImportSummary& summary,
                        const std::function<void(int index, const Error& cause)>& refuse) {
  using Response = v1::ImportMessagesResponse;
  const auto response = LEVEE_TRY(client.call<Response>(batch));

  for (int index = 0; index < response.messages_size(); ++index) {
    const Response::Entry& entry = response.messages(index);
    if (!entry.has_error()) {
      summary.added += entry.outcome() == Response::OUTCOME_ADDED;
      summary.already_there += entry.outcome() == Response::OUTCOME_ALREADY_THERE;
      summary.deleted += entry.outcome() == Response::OUTCOME_DELETED;
      continue;
    }

    // Anything but a fault of the message is the store's, and would only repeat for every other
    // one.
    const Error error = wire::to_error(entry.error());
    if (error.code != Code::kInvalidArgument && error.code != Code::kFailedPrecondition) {
      return Failure(error);
    }
    refuse(index, error);
  }
  return {};
}

class Importer final : public RecordSink {
 public:
  Importer(Input& input, client::Client& client, const ImportObserver& observer,
           ImportSummary& summary)
      : input_(input), client_(client), observer_(observer), summary_(summary) {}

  Result<> add(std::uint64_t line, const v1::ImportedMessage& message) override {
    const Result<messages::Import> import = wire::to_import(message);
    if (!import) {
      refuse(line, import.error());
      return {};
    }

    if (++sorted_ % kProgressEvery == 0) {
      observer_.progressed({"reading", sorted_, fraction(input_.position(), input_.size())});
    }
    record_.clear();
    SortedLine::encode(record_, line, message, import->message.id);
    return sorter_.add(record_.view());
  }

  void refuse(std::uint64_t line, const Error& cause) override {
    ++summary_.refused;
    observer_.refused(fmt::format("line {}", line), cause);
  }

  Result<> write_all() {
    LEVEE_TRY(
        sorter_.drain([this](std::string_view record) { return gather(SortedLine(record)); }));
    return send_batch();
  }

 private:
  static std::optional<double> fraction(double done, std::optional<std::uint64_t> total) {
    return total ? std::optional(done / *total) : std::nullopt;
  }

  static messages::Fingerprint fingerprint(const v1::ImportedMessage& message) {
    return fingerprint_of(wire::to_import(message).value().message);
  }

  Result<> gather(const SortedLine& next) {
    const bool is_full = batch_bytes_ >= kMaxBatchBytes || lines_.size() == wire::kMaxListItems;

    if (next.millisecond != millisecond_) {
      if (is_full || batch_bytes_ >= kUsualBatchBytes) {
        LEVEE_TRY(send_batch());
      }
      millisecond_ = next.millisecond;
      millisecond_start_ = batch_.messages_size();
      earlier_twins_.clear();
    } else if (is_full) {
      for (int index = millisecond_start_; index < batch_.messages_size(); ++index) {
        ++earlier_twins_[fingerprint(batch_.messages(index))];
      }
      LEVEE_TRY(send_batch());
      millisecond_start_ = 0;
    }

    v1::ImportedMessage& message = *batch_.add_messages();
    LEVEE_CHECK(message.ParseFromArray(next.message.data(), next.message.size()));
    if (!earlier_twins_.empty()) {
      batch_.add_earlier_twins(earlier_twins_[fingerprint(message)]);
    }
    lines_.push_back(next.line);
    batch_bytes_ += next.message.size();
    return {};
  }

  Result<> send_batch() {
    LEVEE_TRY(send_and_count(client_, batch_, summary_, [this](int index, const Error& cause) {
      refuse(lines_.at(index), cause);
    }));

    written_ += lines_.size();
    observer_.progressed({"writing", written_, fraction(written_, std::max(sorted_, 1UL))});
    batch_.Clear();
    lines_.clear();
    batch_bytes_ = 0;
    return {};
  }

  Input& input_;
  client::Client& client_;
  const ImportObserver& observer_;
  ImportSummary& summary_;

  Sorter sorter_;
  ByteWriter record_;
  std::uint64_t sorted_ = 0;
  std::uint64_t written_ = 0;

  v1::ImportMessagesRequest batch_;
  std::vector<std::uint64_t> lines_;
  std::size_t batch_bytes_ = 0;

  std::string millisecond_;
  int millisecond_start_ = 0;
  absl::flat_hash_map<messages::Fingerprint, std::uint32_t> earlier_twins_;
};

}  // namespace

Result<> import_file(const std::string& path, client::Client& client,
                     const ImportObserver& observer, ImportSummary& summary) {
  Input input = LEVEE_TRY(Input::open(path));

  // An empty batch finds a server that is away now, and not after the whole file has been read.
  LEVEE_TRY(client.call<v1::ImportMessagesResponse>(v1::ImportMessagesRequest()));

  Importer importer(input, client, observer, summary);
  LEVEE_TRY(read_json_lines(input, importer));
  return importer.write_all();
}

Result<> import_rows(std::span<const messages::ForeignTable::Row> rows, client::Client& client,
                     const ImportObserver& observer, ImportSummary& summary) {
  const auto refuse = [&](const std::string& place, const Error& cause) {
    ++summary.refused;
    observer.refused(place, cause);
  };

  v1::ImportMessagesRequest batch;
  std::vector<const std::string*> places;
  for (const messages::ForeignTable::Row& row : rows) {
    v1::ImportedMessage message;
    if (const Result<> read = wire::read_json(row.json, message); !read) {
      refuse(row.place, read.error());
    } else if (const Result<messages::Import> checked = wire::to_import(message); !checked) {
      refuse(row.place, checked.error());
    } else {
      *batch.add_messages() = std::move(message);
      places.push_back(&row.place);
    }
  }

  return send_and_count(client, batch, summary,
                        [&](int index, const Error& cause) { refuse(*places.at(index), cause); });
}

}  // namespace levee::archive
