// Verdicts on files that Google Benchmark itself has written.

#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

class BenchFiles : public Program {
 protected:
  void SetUp() override { succeed(R"(cp -r "$CASES"/bench/* .)"); }

  static std::string compare(const std::string& stem) {
    return "driftlock bench compare " + stem + "_a.json " + stem + "_b.json";
  }
};

TEST_F(BenchFiles, TheOneBenchmarkThatIsSlowerIsFoundHoweverItIsWritten) {
  for (const auto& [stem, ratio] :
       {std::pair("agg1", 10), {"cold1", 5}, {"twin1", 10}, {"counter1", 10}, {"zero1", 10}}) {
    std::vector<double> slower;
    const auto report = findings_of(compare(stem));
    for (const auto& time : report["times"]) {
      if (time["verdict"] == "slower") slower.push_back(time["ratio"]);
    }
    EXPECT_THAT(slower, ElementsAre(::testing::DoubleNear(ratio, 0.05 * ratio))) << stem;
  }
}

TEST_F(BenchFiles, ABenchmarkThatFailsInSomeRepetitionsIsARegression) {
  EXPECT_THAT(output_of(1, "driftlock bench compare a.json parterr.json"),
              HasSubstr("it ran every time in A, but not in B"));
}

TEST_F(BenchFiles, TimesThatCannotBeJudgedAreNotChecked) {
  EXPECT_THAT(output_of(3, compare("one") + " --quiet"), HasSubstr("too few repetitions"));
  for (const char* stem : {"host1", "runner"}) {
    EXPECT_THAT(output_of(3, compare(stem)), HasSubstr("--any-machine allows that"));
    output_of(1, compare(stem) + " --any-machine");
  }
}

TEST_F(BenchFiles, AnotherProgramsLabelIsNoDeviceAndAHistoryGates) {
  succeed(R"sh(for file in label1/*; do
      driftlock bench history h --add $file --commit c$(basename $file .json) --hardware box; done)sh");
  const auto changes = report_of("driftlock bench history h")["tracks"][0]["series"][0]["changes"];
  ASSERT_EQ(changes.size(), 1);
  EXPECT_EQ(changes[0]["commit"], "c07");
  EXPECT_NEAR(changes[0]["after"].get<double>() / changes[0]["before"].get<double>(), 3, 0.1);

  const std::string gate = "driftlock bench history h --gate";
  EXPECT_THAT(output_of(1, gate), HasSubstr("has been worse since c07"));
  output_of(1, gate + " --accept .");
  succeed(gate + " --since c07; " + gate + " --budget .=250%");
}

TEST_F(BenchFiles, CountersMayHaveAnyNameAndLabelsAnyBytes) {
  succeed(R"sh(sed -i 's/"iterations":/"skipped": 3.0, "label": 1.0, &/' cold1_a.json
      LC_ALL=C sed -i "s/\"iterations\":/\"label\": \"$(printf 'caf\351\033')\", &/" cold1_b.json)sh");
  output_of(1, compare("cold1"));
  output_of(1, compare("cold1") + " --budget .=1000");  // An amount is no budget for a time.
}

TEST_F(BenchFiles, AHistoryIsHeldToItsFirstCommitHoweverItGotWorse) {
  struct Commit {
    double milliseconds, bytes = 1000;
    int hazards = 0;
    const char *hardware = "box", *error = nullptr;
  };
  for (const auto& [status, commits] : std::vector<std::pair<int, std::vector<Commit>>>{
           {0, {{1}, {1.1}, {0.93}, {1.06}, {0.95}, {1.08}, {1.07}}},
           {1, {{1}, {10}, {10}}},
           {1, {{1}, {10}, {10}, {10}, {10}, {10}}},
           {1, {{1}, {1.04}, {1.08}, {1.12}, {1.17}}},
           {3, {{1}, {1}, {5}, {1}, {1}, {1}, {1}, {1}, {4}}},
           {1, {{1, 1000}, {1, 1015}, {1, 1030}}},
           {1, {{1}, {1, 3000, 0, "other"}, {1, 3000, 0, "other"}}},
           {0, {{1, 500, 1}, {1}, {1}}},
           {1, {{1}, {1}, {1, 1000, 0, "box", "it crashed"}}}}) {
    succeed("rm -rf h; mkdir -p h/all");
    int number = 0;
    for (const Commit& c : commits) {
      auto result = nlohmann::json::parse(read_file(folder_ / "runner_a.json"));
      for (auto& round : result["benchmarks"]) round["real_time"] = c.milliseconds;
      result["driftlock"].update({{"commit", "c" + std::to_string(++number)},
                                  {"ancestors", number},
                                  {"hardware", c.hardware},
                                  {"figures", {{"emu/bytes", c.bytes}}},
                                  {"hazards", {{"emu", c.hazards}}}});
      if (c.error != nullptr) result["driftlock"]["not_run"]["cpu/threads:1/tracking"] = c.error;
      folder_.write("h/all/" + std::to_string(number) + ".json", result.dump());
    }
    output_of(status, "driftlock bench history h --gate");
  }
}

}  // namespace
}  // namespace driftlock::test
