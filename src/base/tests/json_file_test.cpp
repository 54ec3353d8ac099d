#include "src/base/files/json_file.hpp"
#include "src/testing/support.hpp"

namespace driftlock::test {
namespace {

TEST(JsonFile, GivesWhatTheLibrarysOwnParserGives) {
  const std::string text =
      R"({"z": [1, -2, 2.5, 18446744073709551615, [], {}], /* a comment */ "a": {"\u00e9": null},
          "m": [{"k": true}, {"k": "text"}]})";
  EXPECT_EQ(io::parse_json(text).dump(),
            nlohmann::ordered_json::parse(text, nullptr, true, true).dump());
  EXPECT_THAT(refusal([] { io::parse_json("{} 1"); }), HasSubstr("line 1, column 4"));
}

TEST(JsonFile, ARepeatedKeyIsRefusedOrItsFirstValueCounts) {
  const std::string text = R"({"b": 1, "a": 2, "b": {"c": 3}})";
  EXPECT_EQ(refusal([&] { io::parse_json(text); }), "the key 'b' is given twice");
  EXPECT_EQ(io::parse_json(text, io::RepeatedKey::kKeepFirst).dump(), R"({"b":1,"a":2})");
}

TEST(JsonFile, DepthAndValuesHaveLimits) {
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_EQ(io::parse_json(nested(64)).dump(), nested(64));
  EXPECT_THAT(refusal([&] { io::parse_json(nested(65)); }), HasSubstr("the limit is 64"));
  std::string many = "[";
  for (std::size_t i = 0; i < io::kMaxJsonValues; ++i) many += "0,";
  EXPECT_THAT(refusal([&] { io::parse_json(many + "0]"); }), HasSubstr("8,000,000 values"));
}

}  // namespace
}  // namespace driftlock::test
