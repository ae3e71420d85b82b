#include "search/testing/conformance.h"

namespace levee::search {

void IndexConformance::SetUp() {
  site_ = GetParam()();
  if (!site_) {
    GTEST_SKIP() << "the engine isn't available; ./x test starts those that need a server";
  }

  loops_ = std::make_unique<Loops>(2);
  index_ = site_->open();
}

void IndexConformance::restart() {
  index_.reset();
  index_ = site_->open();
}

void IndexConformance::apply(const std::vector<ChannelUpdate>& updates) {
  must(run(index_->apply(must(run(index_->open())), updates)));
}

void IndexConformance::write(const std::vector<ChannelUpdate>& updates) {
  apply(updates);
  must(run(index_->commit()));
}

std::vector<Hit> IndexConformance::find(const IndexQuery& query) {
  return must(run(index_->find(query))).hits;
}

std::vector<Hit> IndexConformance::find_text(Query text) {
  constexpr std::size_t kMoreThanAnyTestFinds = 100;
  return find({.account = "a", .query = std::move(text), .limit = kMoreThanAnyTestFinds});
}

std::vector<std::string> IndexConformance::checkpoints(const std::vector<std::string>& channels) {
  return must(run(index_->checkpoints(channels)));
}

void PrintTo(const Hit& hit, std::ostream* out) {
  *out << hit.channel << " " << number(hit.id);
}

}  // namespace levee::search
