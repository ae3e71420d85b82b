#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "messages/feed/feed.h"
#include "search/index.h"

namespace levee::search {

// A ChannelUpdate whose documents are still text. It is cheap to make, and `fold` does the rest.
struct Draft {
  struct Text {
    messages::MessageId id{};
    messages::Version version{};
    std::string author_id;
    std::string content;
  };

  static constexpr std::size_t kEmptyBytes = 256;

  void add(messages::Message message);
  void remove(messages::MessageId id, messages::Version version);
  void purge(messages::MessageId before);

  bool empty() const;

  ChannelUpdate update;
  std::vector<Text> texts;
  std::size_t bytes = kEmptyBytes;  // Roughly what it takes in memory.
};

// What brings the index up to date with a turn's writes, and with a part of a channel's feed.
Draft draft_of(const messages::ChannelWrites& writes);
Draft draft_of(std::string channel, std::vector<messages::Change> changes);

// Splits the texts into terms and hashes their authors, off the loop unless there are only a few.
Task<std::vector<ChannelUpdate>> fold(std::vector<Draft> drafts);

}  // namespace levee::search
