#pragma once

#include <functional>
#include <memory>

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "messages/service.h"
#include "messages/store.h"

namespace levee::messages {

// A place for one test's data in some engine. It starts empty.
class StoreSite {
 public:
  virtual ~StoreSite() = default;

  // Each call opens the same data, after the store from the last call has been destroyed.
  virtual std::unique_ptr<MessageStore> open(Clock& clock) = 0;
};

// Gives null where the engine isn't available, and the tests are then skipped.
using MakeStoreSite = std::function<std::unique_ptr<StoreSite>()>;

// What every engine must pass: the MessageStore contract, and the service's promises on top of it.
//
//   INSTANTIATE_TEST_SUITE_P(MyEngine, MessageStoreConformance, testing::Values(make_site));
class MessageStoreConformance : public ::testing::TestWithParam<MakeStoreSite> {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Closes the service and the store, and opens both again.
  void restart();

  template <class T>
  T run(Task<T> task) {
    return block_on(loops_->at(calls_++ % loops_->size()), std::move(task));
  }

  // Applies the writes to the channel "c", unless they name another.
  void apply(ChannelWrites writes);

  // All that the query's range holds, however many reads that takes.
  std::vector<Row> read_all(std::string_view channel, RowQuery query = {.limit = 100});

  // On a shared store, this moves the clock past the other nodes' leases.
  void set_retention(SetRetention change);

  // An ID from this long ago.
  MessageId id_ago(Duration age, int counter = 0) const;

  // Engines expire records by their own clocks, so this one starts at the real time.
  ManualClock clock_{SystemClock().now()};
  std::unique_ptr<StoreSite> site_;
  std::unique_ptr<Loops> loops_;
  std::unique_ptr<MessageStore> store_;
  Metrics metrics_;
  std::unique_ptr<Service> service_;

 private:
  void close();

  std::size_t calls_ = 0;
};

Row row_at(MessageId id, std::string content = "hello");

// A PageEncoder for tests: equal pages give equal text, and a difference is readable.
std::string describe_page(std::string_view channel, const Page& page);

void PrintTo(Snowflake snowflake, std::ostream* out);
void PrintTo(const Message& message, std::ostream* out);
void PrintTo(const Row& row, std::ostream* out);
void PrintTo(const SideRecord& record, std::ostream* out);

}  // namespace levee::messages
