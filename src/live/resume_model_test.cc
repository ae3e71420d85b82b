// Clients that lose their streams at random, and resume through any node, end with the store's
// history. Meanwhile writes are slow, reads and calls fail, clocks differ, and owners change.

#include <random>

#include "live/testing/test_ring.h"
#include "messages/spaces.h"
#include "messages/testing/conformance.h"

namespace levee::live {
namespace {

using namespace std::chrono_literals;
using History = std::map<Version, std::string>;

constexpr std::array<std::string_view, 10> kModelChannels = {"a", "b", "c", "d", "e",
                                                             "f", "g", "h", "i", "j"};

// What a client shows. It loads a channel only when it is told that its user has joined.
struct Screen {
  void apply(const v1::Event& event, messages::MemoryStore& store) {
    const std::string& channel = event.channel_id();
    switch (event.type()) {
      case v1::Event::TYPE_JOINED:
        channels.try_emplace(channel, store.history(channel));
        [[fallthrough]];
      case v1::Event::TYPE_READ:
        read_ids[channel] = event.has_read_id() ? Version{event.read_id()} : kBeforeAll;
        break;
      case v1::Event::TYPE_LEFT:
        channels.erase(channel);
        read_ids.erase(channel);
        break;
      case v1::Event::TYPE_DELETED:
        channels.at(channel).erase(Version{event.id()});
        break;
      default:
        ASSERT_TRUE(event.has_message()) << event.DebugString();
        channels.at(channel)[Version{event.message().id()}] = event.message().content();
    }
  }

  std::map<std::string, History> channels;
  std::map<std::string, Version> read_ids;
};

class ResumeModel : public ::testing::TestWithParam<std::tuple<int, int>> {
 protected:
  ResumeModel() {
    for (const std::string_view channel : kModelChannels) {
      by_name_screen_.channels[std::string(channel)];
    }
    by_name_.on_event = [this](const auto& event) { by_name_screen_.apply(event, ring_.store); };
    by_user_.on_event = [this](const auto& event) { by_user_screen_.apply(event, ring_.store); };
    for (Duration& skew : ring_.skews) {
      skew = std::chrono::seconds(below(60));
    }
  }

  int below(int bound) { return static_cast<int>(random_() % bound); }

  void set_faults(bool is_on) {
    ring_.store.delay = [=, this] {
      return is_on && below(3) == 0 ? std::chrono::milliseconds(below(600)) : 0ms;
    };
    ring_.store.read_fails = [=, this] { return is_on && below(40) == 0; };
    ring_.loses_reply = [=, this] { return is_on && below(60) == 0; };
  }

  void reconnect() {
    if (!by_name_.is_open()) {
      by_name_.open(below(size_), {kModelChannels.begin(), kModelChannels.end()});
    }
    if (!by_user_.is_open()) {
      by_user_.open(below(size_), {}, "u");
    }
  }

  messages::Write random_write(const std::string& channel) {
    const History history = ring_.store.history(channel);
    const Version id =
        history.empty()
            ? Version{}
            : std::next(history.begin(), below(static_cast<int>(history.size())))->first;
    const std::string content = std::to_string(random_());

    switch (below(8)) {
      case 0:
        return messages::Edit{.id = id, .content = content};
      case 1:
        return messages::Delete{.ids = {id}};
      case 2:
        return messages::SetMember{.user = "u", .is_on = below(3) > 0};
      case 3:
        return messages::MarkRead{.user = "u", .id = id, .may_move_back = true};
      default:
        return messages::Send{.message = {.author_id = "a", .content = content}};
    }
  }

  void step() {
    TestClient& client = below(2) == 0 ? by_name_ : by_user_;
    const int choice = below(100);
    if (choice < 60) {
      const std::string channel(kModelChannels[below(kModelChannels.size())]);
      ring_.start_write(channel, random_write(channel));
    } else if (choice < 78) {
      ring_.pass(std::chrono::milliseconds(below(500)));
    } else if (choice < 80) {
      ring_.pass(12s);
    } else if (choice < 84) {
      client.close();
    } else if (choice < 89) {
      client.events_left = below(6);
    } else if (choice < 97) {
      reconnect();
    } else if (choice < 99) {
      ring_.rotate_owners();
    } else {
      by_name_.close();
      by_user_.close();
      ring_.restart(below(size_));
    }
  }

  Screen stored_for_user() {
    std::optional<Result<messages::SideSlice>> slice;
    ring_.spawn(keep_result(ring_.store.read_side({messages::membership_list("u")}), slice));
    ring_.settle();

    Screen screen;
    for (const messages::SideRecord& record : must(slice.value()).records) {
      screen.channels[record.key.key] = ring_.store.history(record.key.key);
      screen.read_ids[record.key.key] = messages::decode_id(record.value.value()).value();
    }
    return screen;
  }

  const int size_ = std::get<0>(GetParam());
  std::mt19937 random_{static_cast<unsigned>(std::get<1>(GetParam()))};
  Screen by_name_screen_;
  Screen by_user_screen_;
  TestRing ring_{size_};
  TestClient by_name_{ring_};
  TestClient by_user_{ring_};
};

INSTANTIATE_TEST_SUITE_P(NodesAndSeeds, ResumeModel,
                         ::testing::Combine(::testing::Values(1, 3), ::testing::Range(0, 4)));

TEST_P(ResumeModel, NothingIsMissed) {
  reconnect();
  ring_.pass(1s);
  set_faults(true);
  for (int count = 0; count < 400; ++count) {
    step();
  }

  set_faults(false);
  ring_.finish_writes();
  by_name_.events_left = by_user_.events_left = std::nullopt;
  for (int round = 0; round < 2; ++round) {
    reconnect();
    ring_.pass(2s);
  }

  for (const auto& [channel, history] : by_name_screen_.channels) {
    EXPECT_EQ(history, ring_.store.history(channel)) << channel;
  }
  const Screen stored = stored_for_user();
  EXPECT_EQ(by_user_screen_.channels, stored.channels);
  EXPECT_EQ(by_user_screen_.read_ids, stored.read_ids);
}

}  // namespace
}  // namespace levee::live
