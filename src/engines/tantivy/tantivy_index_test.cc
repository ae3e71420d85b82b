#include "engines/tantivy/tantivy_index.h"

#include <fstream>
#include <iterator>
#include <thread>

#include <cxx.h>
#include <tantivy_testing.rs.h>

#include "base/testing/support.h"
#include "search/testing/conformance.h"
#include "search/testing/model.h"

namespace levee::tantivy {
namespace {

namespace fs = std::filesystem;

using messages::Snowflake;
using search::ChannelUpdate;
using search::Hit;
using search::IndexConformance;
using search::IndexId;
using search::SearchModel;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

std::string contents_of(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator(folder, absent), fs::directory_iterator()};
}

// A dictionary that is still being written can't be decoded, and is given as it is.
std::string decoded_contents_of(const fs::path& file) {
  std::string bytes = contents_of(file);
  constexpr std::string_view kEndOfFooter("\x39\x05\0\0", 4);
  if (file.extension() != ".term" || !bytes.ends_with(kEndOfFooter)) {
    return bytes;
  }

  const rust::Vec<std::uint8_t> terms =
      ffi::terms_in_dictionary({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
  return {terms.begin(), terms.end()};
}

class FolderSite final : public search::IndexSite {
 public:
  fs::path folder() const { return parent_.path() / "search"; }

  std::unique_ptr<search::Index> open() override { return make_index({.folder = folder()}); }

  void lose() override { fs::remove_all(folder()); }

  // A merge may remove files while they are read, and the search then starts again.
  bool files_hold(std::string_view term) override {
    const auto holds = [&](const fs::path& file) {
      return decoded_contents_of(file).contains(term);
    };

    for (std::vector<fs::path> searched; searched != files_in(folder());) {
      searched = files_in(folder());
      if (std::ranges::any_of(searched, holds)) {
        return true;
      }
    }
    return false;
  }

 private:
  TemporaryFolder parent_;
};

std::unique_ptr<search::IndexSite> make_folder_site() {
  return std::make_unique<FolderSite>();
}

INSTANTIATE_TEST_SUITE_P(Tantivy, IndexConformance, ::testing::Values(make_folder_site));
INSTANTIATE_TEST_SUITE_P(Tantivy, SearchModel, ::testing::Values(make_folder_site));

ChannelUpdate with_message(std::string channel, std::int64_t id, std::string terms) {
  return {.channel = std::move(channel),
          .added = {{.id = Snowflake{id}, .version = Snowflake{id}, .terms = std::move(terms)}}};
}

void flip_byte(const fs::path& file, std::size_t offset) {
  const char flipped = static_cast<char>(contents_of(file).at(offset) ^ 1);
  std::fstream(file, std::ios::in | std::ios::out | std::ios::binary).seekp(offset).put(flipped);
}

class TantivyFiles : public ::testing::Test {
 protected:
  template <class T>
  T run(Task<T> task) {
    return block_on(loops_.at(0), std::move(task));
  }

  void apply(const std::vector<ChannelUpdate>& updates) {
    must(run(index_->apply(must(run(index_->open())), updates)));
  }

  void write(const std::vector<ChannelUpdate>& updates) {
    apply(updates);
    must(run(index_->commit()));
  }

  // Leaves one file of each kind, and none that is unused.
  IndexId write_sample() {
    write({with_message("a/c", 1, "private words"),
           with_message("a/c", 2, "more words"),
           {.channel = "a/c", .deleted = {{Snowflake{2}, Snowflake{3}}}}});
    return must(run(index_->open()));
  }

  Result<search::Hits> find(search::Phrase phrase) {
    const search::IndexQuery query{
        .account = "a", .query = {.required = {std::move(phrase)}}, .limit = 100'000};
    return run(index_->find(query));
  }

  std::vector<fs::path> files_with(std::string_view extension) const {
    std::vector<fs::path> files = files_in(site_.folder());
    std::erase_if(files, [&](const fs::path& file) { return file.extension() != extension; });
    return files;
  }

  void expect_replacement_of(IndexId damaged) {
    EXPECT_THAT(find({{"words"}}), FailsWith(Code::kUnavailable, "damaged"));
    EXPECT_THAT(run(index_->commit()), FailsWith(Code::kUnavailable, "damaged"));

    EXPECT_NE(must(run(index_->open())), damaged);
    EXPECT_THAT(must(find({{"words"}})).hits, IsEmpty());
    EXPECT_THAT(files_in(site_.folder()), ElementsAre(site_.folder() / "manifest"));
  }

  // Does the harm to each kind of file in turn, while the index is closed.
  void expect_replacement_after(const std::function<void(const fs::path&)>& harm) {
    for (const char* extension :
         {"", ".term", ".idx", ".pos", ".fast", ".fieldnorm", ".store", ".alive"}) {
      SCOPED_TRACE(extension);
      const IndexId id = write_sample();

      index_.reset();
      harm(files_with(extension).at(0));
      index_ = site_.open();
      expect_replacement_of(id);
    }
  }

  FolderSite site_;
  Loops loops_{1};
  std::unique_ptr<search::Index> index_ = site_.open();
};

TEST_F(TantivyFiles, AnUnusedIndexHasNoFolderAndNoThread) {
  const std::size_t threads = files_in("/proc/self/task").size();

  EXPECT_THAT(must(run(index_->accounts("", 1))), IsEmpty());
  must(run(index_->erase({.account = "a"}, messages::kAfterAll)));
  must(run(index_->expunge({})));

  EXPECT_FALSE(exists(site_.folder()));
  EXPECT_LE(files_in("/proc/self/task").size(), threads);
}

TEST_F(TantivyFiles, AFlippedBitIsDamage) {
  expect_replacement_after([](const fs::path& file) { flip_byte(file, file_size(file) / 2); });
}

TEST_F(TantivyFiles, ATruncatedFileIsDamage) {
  expect_replacement_after([](const fs::path& file) { resize_file(file, file_size(file) - 1); });
}

TEST_F(TantivyFiles, AMissingFileIsDamage) {
  expect_replacement_after([](const fs::path& file) { fs::remove(file); });
}

TEST_F(TantivyFiles, AnIndexOfAnotherVersionIsReplaced) {
  const IndexId id = write_sample();
  index_.reset();

  const fs::path manifest = site_.folder() / "manifest";
  const std::string text = contents_of(manifest);
  std::ofstream(manifest) << "layout 1, terms 0" << text.substr(text.find('\n'));

  index_ = site_.open();
  expect_replacement_of(id);
}

TEST_F(TantivyFiles, APanicIsDamageAndEndsNothing) {
  const IndexId id = write_sample();

  // The file is mapped, so the index sees this at once. A list of postings now never ends.
  const fs::path postings = files_with(".idx").at(0);
  const std::string zeros(file_size(postings), '\0');
  std::fstream(postings, std::ios::in | std::ios::out | std::ios::binary) << zeros;

  EXPECT_THAT(find({{"words"}}), FailsWith(Code::kUnavailable, "a panic at"));
  expect_replacement_of(id);
}

TEST_F(TantivyFiles, AMergeDoesNotHideDamageUnderANewChecksum) {
  const IndexId id = write_sample();
  flip_byte(files_with(".pos").at(0), 0);

  EXPECT_THAT(run(index_->expunge({})), FailsWith(Code::kUnavailable, "checksum"));
  expect_replacement_of(id);
}

TEST_F(TantivyFiles, ADamagedIndexIsRemovedWithoutWaitingForASearch) {
  const fs::path notes = site_.folder() / "0123456789abcdef0123456789abcdef.txt";
  const auto damage = [&] {
    write_sample();
    index_.reset();
    fs::remove(site_.folder() / "manifest");
    std::ofstream(notes) << "not the index's";
    index_ = site_.open();
  };

  damage();
  must(run(index_->erase({.account = "a"}, messages::kAfterAll)));
  EXPECT_THAT(files_in(site_.folder()), ElementsAre(notes));

  damage();
  EXPECT_THAT(run(index_->accounts("", 1)), FailsWith(Code::kUnavailable, "damaged"));
  EXPECT_THAT(must(run(index_->accounts("", 1))), IsEmpty());
  EXPECT_THAT(files_in(site_.folder()), ElementsAre(notes));
}

TEST_F(TantivyFiles, AFullDiskLosesNothing) {
  const IndexId id = write_sample();
  apply({with_message("a/d", 5, "late words")});

  const fs::path next_manifest = site_.folder() / "manifest.next";
  fs::create_symlink("/dev/full", next_manifest);
  EXPECT_THAT(run(index_->commit()), FailsWith(Code::kUnavailable, "No space left"));
  EXPECT_THAT(must(find({{"words"}})).hits, SizeIs(1));

  fs::remove(next_manifest);
  must(run(index_->commit()));
  index_.reset();
  index_ = site_.open();
  EXPECT_THAT(must(find({{"words"}})).hits, SizeIs(2));
  EXPECT_EQ(must(run(index_->open())), id);
}

TEST_F(TantivyFiles, AnErasedAccountLeavesNoNameAndNoCheckpoint) {
  write({with_message("kept/room", 1, "x"),
         with_message("acme/board", 2, "x"),
         {.channel = "kept/room", .checkpoint = "here"},
         {.channel = "acme/board", .checkpoint = "so far"}});
  const std::vector<std::string> traces{"acme", "board", "so far"};
  for (const std::string& trace : traces) {
    EXPECT_TRUE(site_.files_hold(trace)) << trace;
  }

  must(run(index_->erase({.account = "acme"}, messages::kAfterAll)));
  must(run(index_->expunge({})));
  for (const std::string& trace : traces) {
    EXPECT_FALSE(site_.files_hold(trace)) << trace;
  }
}

TEST_F(TantivyFiles, AnExpungeRewritesOnlySegmentsWithRemovals) {
  write({with_message("a/d", 5, "untouched")});
  const fs::path untouched = files_with(".term").at(0);
  write_sample();

  must(run(index_->expunge({})));
  EXPECT_TRUE(exists(untouched));
  EXPECT_THAT(files_with(".term"), SizeIs(2));
  EXPECT_THAT(files_with(".alive"), IsEmpty());
}

TEST_F(TantivyFiles, SegmentsAreMergedWhileTheyLoseDocuments) {
  constexpr std::int64_t kCommits = 40;
  constexpr std::size_t kSegmentsThatMerge = 8;

  for (std::int64_t id = 1; id <= kCommits; ++id) {
    write({with_message("a/kept", id, "word"),
           {.channel = "a/passing", .replaced = search::IdRange()},
           with_message("a/passing", id, "word")});
  }

  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (files_with(".term").size() >= kSegmentsThatMerge) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  EXPECT_THAT(must(find({{"word"}})).hits, SizeIs(kCommits + 1));
}

TEST_F(TantivyFiles, ChangesThatOutgrowTheMemoryAreCommittedEarly) {
  constexpr std::int64_t kMessages = 1000;
  index_ = make_index({.folder = site_.folder(), .memory_bytes = 64 << 10});

  std::vector<ChannelUpdate> updates;
  updates.reserve(kMessages);
  for (std::int64_t id = 0; id < kMessages; ++id) {
    updates.push_back(with_message("a/c", id, fmt::format("word{}", id)));
  }
  apply(updates);

  // The first of these starts the write of that buffer, and the second has to wait for its end.
  apply({with_message("a/c", kMessages, "other")});
  apply(updates);

  EXPECT_THAT(must(find({.terms = {"word"}, .ends_with_prefix = true})).hits, SizeIs(kMessages));
}

TEST_F(TantivyFiles, ManyQuietChannelsAreFoundBehindABusyOne) {
  constexpr std::int64_t kNoise = 500;
  constexpr std::size_t kChannels = 50;

  std::vector<ChannelUpdate> updates{with_message("a/0", 0, "word")};
  updates.reserve(kNoise + 2);
  for (std::int64_t id = 1; id <= kNoise; ++id) {
    updates.push_back(with_message("a/busy", id, "word"));
  }
  updates.push_back(with_message("a/1", kNoise, "word"));
  write(updates);

  search::IndexQuery query{.account = "a", .limit = kChannels};
  while (query.channels.size() < kChannels) {
    query.channels.push_back(fmt::format("a/{}", query.channels.size()));
  }
  EXPECT_THAT(must(run(index_->find(query))).hits,
              ElementsAre(Hit{"a/1", Snowflake{kNoise}}, Hit{"a/0", Snowflake{0}}));
}

}  // namespace
}  // namespace levee::tantivy
