// The back end `ptx`: the objects of the CUDA module, run on the virtual device.

#include "src/testing/program.hpp"

#include <set>

namespace driftlock::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::Not;

class VirtualDevice : public Program {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(build_path("lib/driftlock/backends/ptx.so")))
      GTEST_SKIP() << "nvcc was not found";
  }

  static std::string example(const std::string& name) {
    return R"("$BUILD/lib/driftlock/examples/)" + name + ".so\"";
  }

  void expect_identical_and_clean(const std::string& input) const {
    const auto report = report_of("driftlock verify --backend ptx --schedules 2 " + input);
    EXPECT_EQ(report["verdict"], "identical");
    EXPECT_TRUE(report["findings"].empty());
    ASSERT_EQ(report["runs"].size(), 2);
    for (const auto& run : report["runs"]) {
      EXPECT_EQ(run["hazards"], 0);
      for (const char* mode : {"isolated", "chained"}) {
        for (const auto& stage : run[mode]) EXPECT_EQ(stage["verdict"], "identical") << stage;
      }
    }
  }
};

/// The path and the type of each value.
std::set<std::string> form_of(const nlohmann::json& report) {
  std::set<std::string> form;
  const nlohmann::json flat = report.flatten();
  for (const auto& [path, value] : flat.items()) form.insert(path + ' ' + value.type_name());
  return form;
}

TEST_F(VirtualDevice, TheDemoFrameIsIdenticalAndClean) {
  expect_identical_and_clean("--preset benchmark --tracks 500");
}

TEST_F(VirtualDevice, APbPbFrameIsIdenticalAndClean) {
  expect_identical_and_clean("--preset pbpb --tracks 60");
}

TEST_F(VirtualDevice, RawPagesAreIdenticalAndClean) {
  for (const char* version : {"1", "2", "3", "4"})
    expect_identical_and_clean(std::string("\"$SOURCE\"/fixtures/o2/zs/pages_v") + version +
                               ".bin.zst" + nominal_conditions);
}

TEST_F(VirtualDevice, TheNetworksAreIdenticalAndClean) {
  expect_identical_and_clean("--preset gun --tracks 10 --set nn.enabled=true");
}

TEST_F(VirtualDevice, TheGoldenHashesHold) { succeed("\"$SOURCE\"/ci/golden --backend ptx"); }

TEST_F(VirtualDevice, ItsReportHasTheFormOfTheEmulators) {
  const std::string verify = "driftlock verify --preset gun --tracks 5 --schedules 2 --backend ";
  EXPECT_EQ(form_of(report_of(verify + "ptx")), form_of(report_of(verify + "emu")));
}

TEST_F(VirtualDevice, VerifyRunsItOnceByDefault) {
  std::vector<std::string> devices;
  const auto report = report_of("driftlock verify --preset gun --tracks 5");
  for (const auto& run : report["runs"]) {
    if (run["backend"] == "ptx") devices.push_back(run["device"]);
  }
  EXPECT_THAT(devices, ElementsAre(ContainsRegex("^virtual device, sm_[0-9]+, schedule 1$")));
}

TEST_F(VirtualDevice, FaultsThatOnlyNvccMakesPassOnTheEmulatorAndFailHere) {
  const std::string verify =
      "driftlock verify --preset gun --tracks 20 --unchecked --shrink 0 --backend ";
  for (const auto& [emulated, compiled, stage] :
       {std::tuple(example("emu-nvcc-only"), "ptx-nvcc-only", "clustering"),
        std::tuple(std::string("emu"), "ptx-fused", "tracking")}) {
    EXPECT_EQ(report_of(verify + emulated)["verdict"], "identical");
    const Outcome outcome = shell(verify + example(compiled));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.output, ContainsRegex(std::string(stage) + " +differs"));
  }
}

TEST_F(VirtualDevice, MachineCodeAloneIsRefusedWithTheFlagsThatMendIt) {
  const Outcome outcome =
      shell("driftlock verify --preset gun --tracks 5 --backend " + example("ptx-machine-code"));
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.output,
              AllOf(HasSubstr("only machine code (SASS)"), HasSubstr("code=compute_")));
}

TEST_F(VirtualDevice, GarbledPtxIsRefusedWithItsLine) {
  const std::string module = read_file(build_path("lib/driftlock/backends/ptx.so"));
  // The last of a kernel's copies is that of the newest target.
  const std::size_t kernel = module.rfind(
      "13place_sectorsE", module.rfind("place_sectorsENS0_10TracksViewENS_4SpanImEE(\n"));
  ASSERT_NE(kernel, module.npos);
  for (const auto& [damage, cause] : {std::pair(std::string("ld.pa#am"), "expected"),
                                      std::pair(std::string("ld.par\0m", 8), "cut short")}) {
    folder_.write("garbled.so", std::string(module).replace(module.find("ld.param", kernel),
                                                            damage.size(), damage));
    const Outcome outcome = shell(
        "LD_LIBRARY_PATH=\"$BUILD/lib\" driftlock verify --preset gun --tracks 5 --backend "
        "./garbled.so");
    EXPECT_EQ(outcome.status, 3) << outcome.output;
    EXPECT_THAT(outcome.output, AllOf(ContainsRegex("line [0-9]+ of the PTX"), HasSubstr(cause)));
  }
}

TEST_F(VirtualDevice, ALostDeviceFailsTheCaseThatLostItAndAllLaterProperties) {
  const Outcome outcome = shell("DRIFTLOCK_BACKENDS=" + example("ptx-null-pointer") +
                                " driftlock-properties --gtest_filter='SectorBuffers.*'");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, AllOf(HasSubstr("null pointer"), HasSubstr("an earlier fault"),
                                    Not(HasSubstr("shrink")), Not(HasSubstr("SKIPPED"))));
}

TEST_F(VirtualDevice, BenchCountsOurKernelsAndCubsAlikeEachTime) {
  const std::string run = "driftlock bench run --tracks 20 --only figures --backend ptx";
  const auto figures = report_of(run)["driftlock"]["figures"];
  for (const char* kernel : {"link_hits", "DeviceScanKernel"})
    EXPECT_GT(figures.at(std::string("ptx/") + kernel + "/bytes_moved"), 0);
  EXPECT_EQ(report_of(run)["driftlock"]["figures"], figures);
}

}  // namespace
}  // namespace driftlock::test
