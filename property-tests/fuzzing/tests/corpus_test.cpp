// The fuzzers' seeds, and every input with which they have found a fault.

#include "property-tests/fuzzing/parsers.hpp"
#include "src/testing/support.hpp"

namespace driftlock::test {
namespace {

TEST(Corpus, EachParserAcceptsItsGoodInputsAndRefusesItsBadOnes) {
  for (const auto& [name, parse] : fuzzing::parsers()) {
    int good = 0;
    int bad = 0;
    for (const auto& file :
         std::filesystem::directory_iterator(source_path("fixtures/fuzzing/" + name))) {
      const bool is_good = file.path().filename().string().starts_with("good-");
      EXPECT_EQ(parse(read_file(file)), is_good) << file;
      ++(is_good ? good : bad);
    }
    EXPECT_GE(good, 1) << name;
    EXPECT_GE(bad, 3) << name;
  }
}

}  // namespace
}  // namespace driftlock::test
