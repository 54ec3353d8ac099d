#include "src/checker/tests/virtual/runtime.hpp"
#include "src/checker/tests/virtual/session.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <iostream>
#include <thread>

namespace driftlock::test {
namespace {

using ::testing::ElementsAre;
using ::testing::ExitedWithCode;

/// No test may end with a hazard that it has not taken up in a session of its own.
class OrdinaryCuda : public ::testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(session_.hazards_text(), ""); }

  Session session_{3};
};

TEST_F(OrdinaryCuda, VariablesHaveTheirValuesOnBothSides) {
  EXPECT_EQ(sum_of_variables(4000, 50000), 54300);
}

TEST_F(OrdinaryCuda, MoreDynamicSharedMemoryMustBeAskedFor) {
  std::vector values{1, 2, 3};
  {
    const Session refused(1);
    EXPECT_EQ(reverse_in_shared(values, 100000, false), cudaErrorInvalidConfiguration);
    EXPECT_EQ(refused->hazards().at(0).kind, HazardKind::kInvalidLaunch);
  }
  EXPECT_EQ(reverse_in_shared(values, 100000, true), cudaSuccess);
  EXPECT_THAT(values, ElementsAre(3, 2, 1));
}

TEST_F(OrdinaryCuda, CooperativeGroupsMeetInTilesAndAsAGrid) {
  const std::vector<int> sums = tile_sums(48);
  for (int thread = 0; thread < 48; ++thread) EXPECT_EQ(sums[thread], thread / 8 * 64 + 28);
  const std::vector<int> rotated = rotate_by_grid_sync(20);
  for (int block = 0; block < 20; ++block) EXPECT_EQ(rotated[block], (block + 1) % 20);
}

TEST_F(OrdinaryCuda, TilesMayHaveSeveralWarps) {
  const std::vector<int> sums = wide_tile_sums();
  for (int thread = 0; thread < 128; ++thread) EXPECT_EQ(sums[thread], thread / 64 * 4096 + 3016);
}

TEST_F(OrdinaryCuda, AGridThatMeetsMustFitTheDevice) {
  EXPECT_THAT([] { rotate_by_grid_sync(200); }, ::testing::Throws<std::runtime_error>());
  EXPECT_EQ(cudaGetLastError(), cudaErrorCooperativeLaunchTooLarge);
}

template <class Run>
HazardKind first_hazard_of(Run run) {
  const Session session(1);
  run();
  return session->hazards().at(0).kind;
}

TEST_F(OrdinaryCuda, AnAsynchronousCopyMustNotStartEarlyAndMustBeWaitedFor) {
  EXPECT_EQ(sum_by_double_buffering(true, true), 4);
  EXPECT_EQ(first_hazard_of([] { sum_by_double_buffering(false, true); }), HazardKind::kRace);
  EXPECT_EQ(first_hazard_of([] { sum_by_double_buffering(true, false); }),
            HazardKind::kUninitialisedRead);
}

TEST_F(OrdinaryCuda, ALibraryDoesNotExcuseItsCallersMistakes) {
  EXPECT_EQ(first_hazard_of(search_beyond_a_shared_array), HazardKind::kOutOfBounds);
  EXPECT_EQ(first_hazard_of(shuffle_in_a_tile_that_has_lost_lanes),
            HazardKind::kIncompleteCollective);
}

TEST_F(OrdinaryCuda, RegisteredMemoryIsWatchedForRaces) {
  EXPECT_EQ(first_hazard_of(race_on_registered_memory), HazardKind::kRace);
}

TEST_F(OrdinaryCuda, NvidiasMathematicsAgreesWithTheHosts) {
  // The largest take the slow way of reducing an angle, which is a call with carry arithmetic.
  const std::vector values{0.75, -3.0, 12.5, 1e-300, 1e6, -3e22, 1e300};
  const std::vector<double> results = library_functions(values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    EXPECT_DOUBLE_EQ(results[3 * i], std::sin(values[i]));
    EXPECT_DOUBLE_EQ(results[3 * i + 1], std::log(std::abs(values[i])));
    EXPECT_EQ(results[3 * i + 2],
              std::abs(values[i]) > 256 ? INFINITY : static_cast<float>(values[i] * values[i]));
  }
}

TEST_F(OrdinaryCuda, CallsTheHeapAndRegisteredMemoryWork) {
  EXPECT_EQ(through_calls_and_heap(21), 42);
}

TEST_F(OrdinaryCuda, AKernelPrints) {
  ::testing::internal::CaptureStdout();
  print_from_two_threads();
  EXPECT_EQ(::testing::internal::GetCapturedStdout(),
            "0:  1.50 text -1099511627776%\n1:  1.50 text -1099511627776%\n");
}

TEST_F(OrdinaryCuda, StreamsRaceUnlessAnEventOrdersThem) {
  EXPECT_EQ(hand_over(true), 0x01010101);
  const Session racing(1);
  // A thread that a back end starts works for that back end.
  std::thread([] { hand_over(false); }).join();
  EXPECT_EQ(racing->hazards().at(0).kind, HazardKind::kRace);
}

// What follows ends the device's work, so each case gets a process of its own.

void print_and_exit(cudaError_t error) {
  std::cerr << cudaGetErrorName(error) << ": " << cudaGetErrorString(error) << '\n';
  std::exit(0);
}

TEST(OrdinaryCudaDeathTest, AFaultIsStickyAndFailsAProgramThatIgnoresIt) {
  EXPECT_EXIT(
      {
        fail_an_assertion();
        cudaGetLastError();
        void* block = nullptr;
        print_and_exit(cudaMalloc(&block, 4));
      },
      ExitedWithCode(1), "cudaErrorAssert: .*value > 0, at .*runtime_nvidia.cu:[0-9]+");
}

TEST(OrdinaryCudaDeathTest, RecursionWorksUntilTheStackIsFull) {
  EXPECT_EQ(recurse(5), cudaSuccess);
  EXPECT_EXIT(print_and_exit(recurse(1000)), ExitedWithCode(1), "stack-overflow");
}

TEST(OrdinaryCudaDeathTest, WhatIsLackingIsRefusedByNameEvenIfTheProgramIgnoresIt) {
  EXPECT_EXIT((cudaDestroyTextureObject(0), std::exit(0)), ExitedWithCode(3),
              "lacks textures .cudaDestroyTextureObject");
  int width = 0;
  EXPECT_EXIT((cudaDeviceGetAttribute(&width, cudaDevAttrMaxTexture1DWidth, 0), std::exit(0)),
              ExitedWithCode(3), "lacks the device attribute");
}

TEST(OrdinaryCudaDeathTest, AKernelThatMayStartEarlyMustWait) {
  int major = 0;
  ASSERT_EQ(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0), cudaSuccess);
  if (major < 9) GTEST_SKIP() << "only sm_90 and later start kernels early";
  EXPECT_EQ(launch_early(true), cudaSuccess);
  EXPECT_EXIT(print_and_exit(launch_early(false)), ExitedWithCode(3), "start early");
}

TEST(OrdinaryCudaDeathTest, TheHostCannotFollowADevicePointer) {
  void* block = nullptr;
  ASSERT_EQ(cudaMalloc(&block, 4), cudaSuccess);
  EXPECT_DEATH(*static_cast<volatile int*>(block) = 1, "");
  EXPECT_EQ(cudaFree(block), cudaSuccess);
}

}  // namespace
}  // namespace driftlock::test
