// The fuzzers' seeds, and every input with which they have found a fault.

#include <driftlock/fuzzing/parsers.hpp>
#include <driftlock/testing/support.hpp>

namespace driftlock::test {
namespace {

TEST(Corpus, EachParserAcceptsItsGoodInputsAndRefusesItsBadOnes) {
  for (const auto& [name, parse] : fuzzing::parsers()) {
    int accepted = 0;
    for (const auto& file :
         std::filesystem::directory_iterator(source_path("fixtures/fuzzing/" + name))) {
      const bool is_good = file.path().filename().string().starts_with("good-");
      EXPECT_EQ(parse(read_file(file)), is_good) << file;
      accepted += is_good ? 1 : 0;
    }
    EXPECT_GT(accepted, 0) << name;
  }
}

}  // namespace
}  // namespace driftlock::test
