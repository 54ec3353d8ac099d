// A module with one stage, as a new user wrote it from the manual. It is right under the default
// settings, and wrong under others.

#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::Not;

TEST_F(Program, AWrongCompressionStageFailsItsTestsAndPassesOnceItIsMended) {
  succeed(R"(cp "$CASES"/own-stage/* .
      cmake -G Ninja -B b -DCMAKE_PREFIX_PATH="$BUILD" -DDRIFTLOCK_CUDA=OFF -DDRIFTLOCK_HIP=OFF
      cmake --build b)");
  const std::string ctest =
      "RC_PARAMS='seed=1 noshrink=1 max_success=30' ctest --test-dir b --output-on-failure";
  const std::string wrong = output_of(8, "GTEST_FAIL_FAST=1 " + ctest);
  EXPECT_THAT(wrong, AllOf(HasSubstr("zip/properties/emu (Failed)"), HasSubstr("Settings: "),
                           ContainsRegex("Input: driftlock-failures/[^\n]*\\.h5\nReplay: env "),
                           Not(HasSubstr("???"))));
  const std::string verify = "driftlock verify --backend b/zip-emu.so --shrink 0";
  EXPECT_THAT(output_of(1, verify), ContainsRegex("compression +differs"));

  // Once it is mended, $SLIP chooses one of three further faults, or another curvature code.
  succeed(R"sh(patch zip.cu fix.patch
      sed -i -e 's/^using u32.*/&\nbool slip(char c) { return getenv("SLIP") \&\& *getenv("SLIP") == c; }/' \
        -e "s/before.time_packed()) & 0xFFFFFF/& | (slip('m') \&\& c.time_packed() < before.time_packed() ? 0xFF000000 : 0)/" \
        -e "s/(claim & kClaimSteep)/(& \&\& !slip('r'))/" -e "s/turn = -1;/turn = slip('t') ? 1 : -1;/" \
        -e "s/code = formulas::curvature_code(.*);/& if (slip('c')) code = int(code) | 1;/" -e 's/const float code/float code/' zip.cu
      cmake --build b)sh");
  succeed(ctest + "; " + verify + " --unchecked");
  output_of(1, "SLIP=mask " + verify + " --unchecked");
  EXPECT_THAT(output_of(1, "SLIP=rejection " + verify + " --unchecked"),
              HasSubstr("at a steep end"));
  EXPECT_THAT(
      output_of(1, "SLIP=turn " + verify + " --unchecked"),
      ContainsRegex("Chain [0-9]+, of track [0-9]+, parts after [0-9]+ clusters, at cluster "
                    "[0-9]+ .*where it crosses into another sector"));
  output_of(1, "SLIP=curvature " + verify + " --unchecked --only imperfect");
  succeed("SLIP=curvature " + verify + " --unchecked --only imperfect --contract");
  EXPECT_THAT(output_of(1, "SLIP=turn " + verify + " --unchecked --only imperfect --contract"),
              HasSubstr("the reference cannot decode it"));
  EXPECT_THAT(succeed(R"(driftlock simulate --tracks 5 -o frame.h5; driftlock reco frame.h5 -o a.h5
      driftlock reco a.h5 -o b.h5 --steps compression --backend b/zip-emu.so; cmp a.h5 b.h5)"),
              HasSubstr("The reference stands in for encoding"));
  EXPECT_THAT(output_of(2, "driftlock reco a.h5 -o b.h5 --set backend.compression=b/zip-emu.so"),
              HasSubstr("give --backend"));
}

}  // namespace
}  // namespace driftlock::test
