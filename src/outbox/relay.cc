#include "outbox/relay.h"

#include "outbox/sender.h"
#include "outbox/settler.h"
#include "outbox/sweeper.h"

namespace levee::outbox {

struct Relay::Parts {
  explicit Parts(Context given)
      : context(std::move(given)),
        backlog(
            context.max_bytes, [this] { sweeper.sweep_soon(); }, context.metrics),
        sweeper(context, backlog, relaying),
        sender(context, backlog, relaying),
        settler(context, backlog, settling) {}

  const Context context;
  Scope relaying;
  Scope settling;  // It stops last, to settle all that the queue has accepted.

  Backlog backlog;
  Sweeper sweeper;
  Sender sender;
  Settler settler;
};

Relay::Relay(Context context) {
  // The parts begin to use the service at once.
  context.messages.listen_to_outbox(*this);
  parts_ = std::make_shared<Parts>(std::move(context));
}

Relay::~Relay() {
  stop();
}

void Relay::stop() {
  parts_->relaying.stop();
  parts_->settling.stop();
}

template <class Work>
void Relay::post_home(Work work) {
  parts_->context.home.post([weak = std::weak_ptr(parts_), work = std::move(work)]() mutable {
    const std::shared_ptr<Parts> parts = weak.lock();
    if (parts && !parts->relaying.token().stop_requested()) {
      work(*parts);
    }
  });
}

void Relay::sweep_soon() {
  post_home([](Parts& parts) { parts.sweeper.sweep_soon(); });
}

// An entry that is damaged, or for which there is no room, is left to a sweep.
void Relay::on_entries(std::string_view channel, std::vector<messages::OutboxEntry> entries) {
  std::vector<EntryPtr> unpacked;
  unpacked.reserve(entries.size());
  for (messages::OutboxEntry& entry : entries) {
    if (Result<EntryPtr> held = unpack(channel, std::move(entry))) {
      unpacked.push_back(std::move(*held));
    }
  }

  post_home([unpacked = std::move(unpacked)](Parts& parts) mutable {
    for (EntryPtr& entry : unpacked) {
      parts.backlog.add(std::move(entry), Backlog::Source::kWrite);
    }
  });
}

void Relay::on_erased(std::string_view channel, messages::Version through) {
  post_home([channel = std::string(channel), through](Parts& parts) {
    parts.backlog.drop_erased(channel, through);
  });
}

}  // namespace levee::outbox
