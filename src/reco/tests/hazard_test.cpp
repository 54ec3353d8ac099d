// A hazard has the same outcome whoever runs the stages. src/python/tests/test_hazards.py holds
// Python to it too.

#include <driftlock/harness/frame_queue.hpp>
#include <driftlock/harness/modules.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/reco/context.hpp>
#include <driftlock/report/findings.hpp>
#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

class AHazard : public Program {
 protected:
  void SetUp() override {
    succeed("driftlock simulate --tracks 2 -o frame.h5; driftlock reco frame.h5 -o tracks.h5");
    const std::unique_ptr<Backend> backend = harness::Module(module_).create();
    ASSERT_TRUE(backend->hazards().empty());
    Frame frame = digits();
    start_stage(*backend, Stage::kClustering, frame);
    finding_ = text_of(report::Finding{backend->hazards().at(0)});
    ASSERT_THAT(finding_, AllOf(HasSubstr("race: "), HasSubstr("read by thread 1")));
  }

  [[nodiscard]] Frame digits() const { return io::read_frame(folder_ / "frame.h5"); }
  [[nodiscard]] auto throws_the_finding() const {
    return ::testing::ThrowsMessage<DeviceFault>(::testing::StrEq(finding_));
  }

  std::string module_ = build_path("lib/driftlock/examples/hazardous.so");
  std::string finding_;
};

TEST_F(AHazard, EndsEachCommandWithItsFindingAndLeavesNoFile) {
  const std::vector<std::string> inputs = folder_.names();
  for (const std::string command :
       {"reco frame.h5 -o out.h5 --dump out.txt",
        "reco frame.h5 -o out.h5 --set processing.sliceDigits=1",
        "reco tracks.h5 -o out.h5 --steps compression", "decompress tracks.h5 -o out.h5",
        "display frame.h5 -o out.html", "display tracks.h5 -o out.html --layers tracklets"}) {
    EXPECT_EQ(
        output_of(1, "driftlock " + command + R"( --quiet --backend "$EXAMPLES"/hazardous.so)"),
        "driftlock: " + finding_ + "\n")
        << command;
    EXPECT_EQ(folder_.names(), inputs) << command;
  }
}

TEST_F(AHazard, IsThrownByAContextInWhicheverStepItLies) {
  const Frame frame = digits();
  for (const std::string step : {"clustering", "tracking", "merging", "compression"}) {
    reco::Configuration configuration(frame.conditions);
    configuration.set("backend." + step, module_);
    reco::Context context(configuration);
    EXPECT_THAT([&] { context.process({.digits = frame.digits}); }, throws_the_finding()) << step;
  }
}

TEST_F(AHazard, IsThrownByTheFutureOfAFrameQueue) {
  harness::FrameQueue queue([&] { return harness::Module(module_).create(); },
                            {Stage::kClustering, Stage::kTracking});
  EXPECT_THAT([&] { queue.submit(digits()).get(); }, throws_the_finding());
}

}  // namespace
}  // namespace driftlock::test
