#pragma once

#include <string>

#include "archive/files/output_file.h"
#include "archive/sorting/spill_queue.h"
#include "client/client.h"
#include "levee/v1/chat.pb.h"

namespace levee::archive {

// Writes the lines that follow one channel's messages in an export: its reactions, pins, members
// and metadata. Unless `user` is empty, it writes only that user's reactions and membership. It
// takes bounded memory.
class ChatLines {
 public:
  ChatLines(client::Client& client, const std::string& channel, std::string_view user,
            OutputFile& output)
      : client_(client), channel_(channel), user_(user), output_(output) {}

  // Takes each message of the channel, to learn which have reactions or a pin.
  Result<> add(const v1::Message& message);

  Result<> write();

 private:
  bool is_selected(std::string_view user) const { return user_.empty() || user == user_; }

  Result<> write_reactions(std::int64_t id, const std::string& emoji, std::int64_t count);
  Result<> write_pins();
  Result<> write_members();
  Result<> write_metadata();
  Result<> write_line(v1::ChatRecord record);

  client::Client& client_;
  const std::string& channel_;
  const std::string_view user_;
  OutputFile& output_;

  SpillQueue reactions_;  // Each is a message's ID, a count and an emoji.
  bool has_pins_ = false;
};

}  // namespace levee::archive
