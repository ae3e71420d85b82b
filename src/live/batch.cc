#include "live/batch.h"

#include "live/frames.h"

namespace levee::live {
namespace {

constexpr std::size_t kBatchBytes = 256 << 10;

}  // namespace

// The frames are a second copy of the events.
Batch::Batch(std::string topic_key, std::vector<Event> content, Version watermark,
             EventMemory& memory)
    : topic(std::move(topic_key)),
      events(std::move(content)),
      cursor(watermark),
      hold(memory, 2 * size_bytes(events)) {
  if (notice() != nullptr) {
    return;
  }

  FrameWriter json(Format::kJson);
  FrameWriter protobuf(Format::kProtobuf);
  for (const Event& event : events) {
    json.add(topic, event, cursor);
    protobuf.add(topic, event, cursor);
    if (event.is_change()) {
      first_change = std::min(first_change, event.version);
      last_change = event.version;
    }
  }
  frames = {json.take(), protobuf.take()};
}

std::vector<BatchPtr> to_batches(const std::string& topic, std::vector<Event> events,
                                 Version watermark, EventMemory& memory) {
  std::vector<BatchPtr> batches;
  std::vector<Event> run;
  std::size_t bytes = 0;
  const auto end_run = [&] {
    if (!run.empty()) {
      batches.push_back(std::make_shared<Batch>(topic, std::exchange(run, {}), watermark, memory));
      bytes = 0;
    }
  };

  for (Event& event : events) {
    if (bytes >= kBatchBytes || event.is_notice() || (!run.empty() && run.back().is_notice())) {
      end_run();
    }
    bytes += event.size_bytes();
    run.push_back(std::move(event));
  }
  end_run();
  return batches;
}

std::size_t size_bytes(const std::vector<Event>& events) {
  std::size_t bytes = 0;
  for (const Event& event : events) {
    bytes += event.size_bytes();
  }
  return bytes;
}

}  // namespace levee::live
