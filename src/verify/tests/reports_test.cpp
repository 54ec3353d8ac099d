// Reports and a command line that help.

#include "src/testing/program.hpp"
#include "src/verify/compare/comparison.hpp"

#include <set>

namespace driftlock::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::Not;

class Reports : public Program {
 protected:
  /// What GitHub requires beyond the schema. Returns the results.
  [[nodiscard]] nlohmann::json results_fit_for_github(const std::string& command) const {
    output_of(1, command + " --sarif s.json");
    const auto run = nlohmann::json::parse(read_file(folder_ / "s.json")).at("runs").at(0);
    std::set<std::string> rules, fingerprints;
    for (const auto& rule : run.at("tool").at("driver").at("rules")) {
      rules.insert(rule.at("id"));
      for (const char* key : {"shortDescription", "fullDescription", "help"})
        EXPECT_NE(rule.at(key).at("text"), "");
    }
    for (const auto& result : run.at("results")) {
      EXPECT_TRUE(rules.contains(result.at("ruleId")));
      EXPECT_TRUE(fingerprints.insert(result.at("partialFingerprints").dump()).second) << result;
      const auto& place = result.at("locations").at(0).at("physicalLocation");
      EXPECT_THAT(place.at("artifactLocation").at("uri"), ContainsRegex("\\.(cu|cpp)$"));
      EXPECT_GT(place.at("region").at("startLine"), 1);
    }
    return run.at("results");
  }
};

TEST_F(Reports, EachSarifResultComesOnceWithAPlaceAndADescribedRule) {
  succeed(R"(cp "$CASES"/programs/sarif_without_location.cu order.cu)");
  EXPECT_EQ(results_fit_for_github("driftlock check order.cu").size(), 1);
  const auto results = results_fit_for_github(
      R"(driftlock verify --tracks 20 --shrink 0 --unchecked --backend "$EXAMPLES"/emu-wrong-tie.so)");
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results[0]["ruleId"], "disagreement");
}

TEST_F(Reports, AnOverrunComesBeforeTheRacesThatFollowFromIt) {
  folder_.write("main.cu", R"(struct Two { int first[32], second[32]; };
      __global__ void k(Two* p) {
        if (threadIdx.x == 0) p->second[0] = 1;
        p->first[threadIdx.x + 1] = 2;
      }
      int main() { Two* p; cudaMalloc(&p, sizeof *p); k<<<1, 32>>>(p); cudaDeviceSynchronize(); })");
  const auto findings = findings_of("driftlock check main.cu --seed 1")["findings"];
  ASSERT_GT(findings.size(), 1);
  EXPECT_EQ(findings[0]["kind"], "out-of-bounds");
}

TEST_F(Reports, ValuesAreToldInTheirOwnTerms) {
  const std::string ignoring =
      R"( driftlock verify --only other-cuts --shrink 0 --backend "$EXAMPLES"/ignoring.so)";
  const std::string links = output_of(1, "DRIFTLOCK_TEST_IGNORED=link.window=0" + ignoring);
  EXPECT_THAT(links, AllOf(ContainsRegex("back end +none\n"), HasSubstr("at the cluster in sector"),
                           Not(HasSubstr("ulps")), Not(HasSubstr("4294967295"))));
  EXPECT_THAT(output_of(1, "DRIFTLOCK_TEST_IGNORED=compress.reject=0" + ignoring),
              ContainsRegex("cluster [0-9]+ \\(sector [^)]*on track [0-9]+"));
}

TEST_F(Reports, ACovarianceIsNamedByItsParameters) {
  const verify::Comparison differing{"sector-output",
                                     verify::Verdict::kDiffers,
                                     {{.table = "output_tracks",
                                       .records = 1,
                                       .differing = 1,
                                       .first = {{.field = "covariance_12"}}}}};
  EXPECT_THAT(text_of(differing, "A", "B"), HasSubstr("covariance_12 (of q_over_pt with sin_phi)"));
}

TEST_F(Reports, AReplayHasEachOptionOnceAndSurvivesALatin1Name) {
  succeed(R"sh(driftlock simulate --tracks 2 -o "$(printf 'caf\351').h5")sh");
  const std::string replay = report_of(
      "driftlock verify caf*.h5 --backend cpu --set processing.warpSize=64")["runs"][0]["replay"];
  EXPECT_EQ(report_of(replay)["runs"][0]["replay"], replay);
  EXPECT_EQ(replay.find("warpSize"), replay.rfind("warpSize"));
}

TEST_F(Reports, AFullDiskIsCalledThat) {
  EXPECT_THAT(output_of(2, "driftlock verify --tracks 1 --backend cpu --json /dev/full"),
              HasSubstr("No space left on device"));
}

TEST_F(Reports, TheCommandLineHelps) {
  EXPECT_EQ(succeed("driftlock help bench compare"), succeed("driftlock bench compare --help"));
  EXPECT_THAT(succeed("driftlock bench --help"),
              AllOf(HasSubstr("driftlock bench run"), Not(HasSubstr("driftlock check"))));
  EXPECT_THAT(output_of(2, "driftlock verfy"), HasSubstr("did you mean verify?"));
  EXPECT_THAT(output_of(2, "driftlock verify --backned emu"), HasSubstr("did you mean --backend?"));
  EXPECT_THAT(succeed("driftlock qa --help"), HasSubstr("--threads"));
  EXPECT_EQ(succeed(R"sh(bash -c 'source <(driftlock completion bash)
      COMP_WORDS=(driftlock bench compare --bud) COMP_CWORD=3; _driftlock; echo "${COMPREPLY[*]}"')sh"),
            "--budget\n");
  if (std::filesystem::exists(source_path(".git"))) {
    EXPECT_THAT(succeed("driftlock --version"), ContainsRegex("\\(commit [0-9a-f]{12}"));
  }
}

TEST_F(Reports, EveryLinkOfTheInstalledManualLeadsSomewhere) {
  EXPECT_EQ(
      succeed(R"sh(cmake --install "$BUILD" --prefix "$PWD/here" >/dev/null; cd here/share/driftlock
      grep -q -F 'include/driftlock/core/backend.hpp)' docs/backends.md
      grep -o '](\([^)#:]\+\)[)#]' *.md docs/*.md | while IFS=: read -r page link; do
        link=${link#](}; test -e "$(dirname "$page")/${link%?}" || echo "$page: $link"; done)sh"),
      "");
}

}  // namespace
}  // namespace driftlock::test
