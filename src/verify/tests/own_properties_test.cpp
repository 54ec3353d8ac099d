// The example of a user's own properties, with the build folder as the installation. ci/packaging
// tries it with an archive, on the example's own module, and with shrinking.

#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

TEST_F(Program, AUsersPropertyHoldsForTheReferenceAndFailsForAWrongStage) {
  succeed(R"(cmake -G Ninja -S "$SOURCE"/examples/properties -B b -DCMAKE_PREFIX_PATH="$BUILD" \
        -DDRIFTLOCK_CUDA=OFF -DDRIFTLOCK_HIP=OFF
      cmake --build b --target my-properties)");
  const std::string program = " RC_PARAMS='seed=1 noshrink=1 max_success=20' b/my-properties";
  EXPECT_THAT(succeed("DRIFTLOCK_BACKENDS=cpu" + program),
              AllOf(HasSubstr("WeakClusters/cpu held in"), HasSubstr("] 2 tests.")));
  succeed(program + " --gtest_filter='Shortcut.*'");
  output_of(3, program + " --gtest_filter=Nothing");
  EXPECT_THAT(output_of(1, R"(DRIFTLOCK_BACKENDS="$EXAMPLES"/emu-wrong-tie.so)" + program),
              AllOf(HasSubstr("sector,row,pad,time,adc"), HasSubstr("cluster.noisyCheck=false"),
                    HasSubstr("Input: driftlock-failures/")));
}

}  // namespace
}  // namespace driftlock::test
