// The engine on a real server, which LEVEE_TEST_SEARCH names.

#include "engines/opensearch/opensearch_index.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/random.h"
#include "engines/opensearch/catalog.h"
#include "search/testing/conformance.h"
#include "search/testing/model.h"

namespace levee::opensearch {
namespace {

using search::IndexConformance;
using search::SearchModel;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Gives nothing if a merge has replaced a file meanwhile.
std::optional<bool> folder_holds(const std::filesystem::path& folder, std::string_view term) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_directory()) {
      continue;
    }

    const std::ifstream file(entry.path());
    if (!file && !std::filesystem::exists(entry.path())) {
      return std::nullopt;
    }

    std::ostringstream bytes;
    bytes << file.rdbuf();
    if (bytes.view().contains(term)) {
      return true;
    }
  }
  return false;
}

// An index of its own name on the server.
class OpenSearchSite final : public search::IndexSite {
 public:
  explicit OpenSearchSite(std::string_view server)
      : url_(fmt::format("{}/levee-test-{:x}", server, random_number())),
        client_(must(parse_location(url_)), "") {}

  ~OpenSearchSite() override { std::ignore = index().send("DELETE", ""); }

  std::unique_ptr<search::Index> open() override { return must(make_index({.url = url_})); }

  void lose() override { must(index().send("DELETE", "?ignore_unavailable=true")); }

  bool files_hold(std::string_view term) override {
    const char* data = std::getenv("LEVEE_TEST_SEARCH_DATA");
    if (data == nullptr) {
      [] { GTEST_SKIP() << "LEVEE_TEST_SEARCH_DATA names no folder; ./x test sets it"; }();
      return false;
    }

    const json::value reply = must(index().send("GET", "/_settings"));
    const json::value& uuid = reply.at(index().name).at_pointer("/settings/index/uuid");
    const auto folder = std::filesystem::path(data) / "nodes/0/indices" / uuid.as_string().c_str();

    std::optional<bool> is_held;
    while (!is_held) {
      is_held = folder_holds(folder, term);
    }
    return *is_held;
  }

  Endpoint index() { return {client_, client_.location().index, std::chrono::minutes(1)}; }

 private:
  const std::string url_;
  HttpClient client_;
};

std::unique_ptr<OpenSearchSite> make_opensearch_site() {
  const char* server = std::getenv("LEVEE_TEST_SEARCH");
  return server != nullptr && *server != '\0' ? std::make_unique<OpenSearchSite>(server) : nullptr;
}

const search::IndexSiteFactory kOpenSearchSites = make_opensearch_site;

INSTANTIATE_TEST_SUITE_P(OpenSearch, IndexConformance, ::testing::Values(kOpenSearchSites));
INSTANTIATE_TEST_SUITE_P(OpenSearch, SearchModel, ::testing::Values(kOpenSearchSites));

// What follows from sharing a server with other nodes and other programs.
class SharedOpenSearch : public IndexConformance {
 protected:
  Endpoint raw_index() { return static_cast<OpenSearchSite&>(*site_).index(); }
};

INSTANTIATE_TEST_SUITE_P(OpenSearch, SharedOpenSearch, ::testing::Values(kOpenSearchSites));

search::ChannelUpdate edit_to(std::int64_t version, std::string terms) {
  const messages::MessageId id{1};
  return {.channel = "a/c",
          .deleted = {{id, messages::Version{version}}},
          .added = {{id, messages::Version{version}, {}, std::move(terms)}}};
}

TEST_P(SharedOpenSearch, NodesAgreeOnOneIndexAndOnTheNewestVersion) {
  const std::unique_ptr<search::Index> other = site_->open();
  std::vector<Task<Result<search::IndexId>>> racers;
  racers.push_back(index_->open());
  racers.push_back(other->open());
  const std::vector<Result<search::IndexId>> opened = run(run_all(std::move(racers)));
  const search::IndexId id = must(opened[0]);
  EXPECT_EQ(must(opened[1]), id);

  write({edit_to(3, "new")});
  const std::vector<search::ChannelUpdate> late{edit_to(2, "old")};
  must(run(other->apply(id, late)));
  must(run(other->commit()));
  EXPECT_EQ(find_text({{{.terms = {"new"}}}}).size(), 1);
  EXPECT_THAT(find_text({{{.terms = {"old"}}}}), IsEmpty());

  // Not even a deletion brings back an index that was lost while it was open.
  site_->lose();
  const std::vector<search::ChannelUpdate> deletion{{.channel = "a/c", .deleted = late[0].deleted}};
  EXPECT_THAT(run(other->apply(id, deletion)), FailsWith(Code::kUnavailable, "no such index"));
  EXPECT_THAT(alias_of(raw_index(), id).send("GET", ""), FailsWith(Code::kNotFound, ""));

  // A node finds the replacement that another has made.
  write({edit_to(3, "new")});
  const search::IndexQuery everything{.account = "a"};
  const search::Hits found = must(run(other->find(everything)));
  EXPECT_THAT(found.hits, ElementsAre(search::Hit{"a/c", messages::MessageId{1}}));
  EXPECT_EQ(found.index, must(run(index_->open())));
}

TEST_P(SharedOpenSearch, ReplacesOnlyAnIndexThatLeveeCreated) {
  must(raw_index().send("PUT", ""));
  const json::value before = must(raw_index().send("GET", ""));

  const auto is_refused = FailsWith(Code::kUnavailable, "that Levee didn't create");
  EXPECT_THAT(run(index_->open()), is_refused);
  EXPECT_THAT(run(index_->erase({.account = "a"}, messages::kAfterAll)), is_refused);
  EXPECT_EQ(must(raw_index().send("GET", "")), before);

  must(raw_index().send("PUT", "/_mapping",
                        R"({"_meta": {"levee": {"id": "7", "layout": 0, "terms": 1}}})"));
  must(raw_index().send("PUT", "/_alias/" + alias_of(raw_index(), search::IndexId{7}).name));
  EXPECT_NE(must(run(index_->open())), search::IndexId{7});
}

}  // namespace
}  // namespace levee::opensearch
