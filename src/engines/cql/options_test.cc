#include "engines/cql/options.h"

#include "base/testing/support.h"

namespace levee::cql {
namespace {

TEST(CqlUrl, ReadsNodesKeyspaceAndParameters) {
  const Url url =
      must(parse_url("cql://db-1,10.0.0.2:19042,[::1]/Chat_2?replication=5&bucket=36h"));
  EXPECT_THAT(url.nodes, ::testing::ElementsAre("db-1:9042", "10.0.0.2:19042", "[::1]:9042"));
  EXPECT_EQ(url.keyspace, "Chat_2");
  EXPECT_EQ(url.replication, 5);
  EXPECT_EQ(url.bucket_width, std::chrono::hours(36));

  EXPECT_EQ(must(parse_url("cql://db/chat?bucket=10d")).bucket_width, std::chrono::days(10));
  EXPECT_EQ(must(parse_url("cql://db/chat")).bucket_width, std::nullopt);
}

TEST(CqlUrl, AnErrorNamesThePartThatIsWrong) {
  const std::map<std::string, std::string> causes = {
      {"cql://db", "KEYSPACE"},
      {"cql://db/a\"; DROP KEYSPACE b", "letters, digits and underscores"},
      {"cql://db/" + std::string(49, 'k'), "1 to 48"},
      {"cql:///chat", "is not a HOST"},
      {"cql://a,,b/chat", "is not a HOST"},
      {"cql://db:99999/chat", "db:99999"},
      {"cql://db:port/chat", "db:port"},
      {"cql://db/chat?replication=0", "replication must be"},
      {"cql://db/chat?bucket", "bucket must be"},
      {"cql://db/chat?bucket=10", "bucket must be"},
      {"cql://db/chat?bucket=0h", "bucket must be"},
      {"cql://db/chat?bucket=3651d", "bucket must be"},
      {"cql://db/chat?buckets=1d", "unknown parameter"},
      {"cql:db/chat", "is not of the form"},
  };
  for (const auto& [url, cause] : causes) {
    EXPECT_THAT(parse_url(url), FailsWith(Code::kInvalidArgument, cause)) << url;
  }
}

TEST(CqlUrl, APasswordIsRefusedWithoutBeingRepeated) {
  for (const char* text : {"cql://levee:secret@db/chat", "cql://db/chat?password=secret"}) {
    const Result<Url> url = parse_url(text);
    ASSERT_FALSE(url);
    EXPECT_FALSE(url.error().message.contains("secret")) << url.error().message;
  }
}

TEST(CqlConnectOptions, SettingsThatComeInPairsMustBothBeThere) {
  EXPECT_THAT(ConnectOptions{.user = "levee"}.check(),
              FailsWith(Code::kInvalidArgument, "cql-password"));
  EXPECT_THAT(ConnectOptions{.tls_key_file = "key.pem"}.check(),
              FailsWith(Code::kInvalidArgument, "cql-tls-cert"));
}

}  // namespace
}  // namespace levee::cql
