// Small programs that stand for what real ones do, from fixtures/cases. The first line of each says
// what is right. `check` runs them with its defaults, and so in both engines.

#include "src/testing/program.hpp"

#include <regex>

namespace driftlock::test {
namespace {

struct RealCase {
  std::string file;
  int status;
  std::string text;  ///< A part of the report.
  const char* options = "";
};

class RealProgram : public ProgramWithNvcc, public ::testing::WithParamInterface<RealCase> {};

TEST_P(RealProgram, GetsTheRightVerdict) {
  const RealCase& each = GetParam();
  const std::filesystem::path file = each.file;
  EXPECT_THAT(output_of(each.status, "cd \"$CASES\"/" + file.parent_path().string() +
                                         " && driftlock check " + file.filename().string() + " " +
                                         each.options),
              HasSubstr(each.text));
}

std::string name_of_case(const ::testing::TestParamInfo<RealCase>& info) {
  return std::regex_replace(info.param.file, std::regex("^[^/]*/|\\W"), "_").substr(1);
}

/// Each bug, and its twin in which the bug is mended.
std::vector<RealCase> bugs_and_twins() {
  std::vector<RealCase> cases;
  for (const auto& [name, finding] : std::initializer_list<std::pair<std::string, std::string>>{
           {"activemask-vote.cu", ".cu:9: partial-warp"},
           {"arch-layout.cu", ".cu:5: layout-mismatch"},
           {"cub-temp-reuse.cu", ".cu:11: race: warps"},
           {"float-to-unsigned.cu", ".cu:4: undefined-arithmetic"},
           {"fma-symmetry.cu", ".cu:6: fused-arithmetic"},
           {"graph-stale.cu", "program-failure"},
           {"pageable-upload.cu", ".cu:5: race: streams"},
           {"reader-fence.cu", ".cu:13: race"},
           {"registers.cu", ".cu:22: invalid-launch"},
           {"restrict-shared.cu", ".cu:7: stale-read"},
           {"stack-overflow.cu", ".cu:3: stack-overflow"},
           {"threads-constant.cu", ".cu:13: race"},
           {"uninit-local.cu", ".cu:8: uninitialised-read"},
           {"wave64-mask.hip", ".hip:8: undefined-arithmetic"},
           {"worker-device.cu", ".cu:13: invalid-launch"}}) {
    cases.push_back({"bugs/bad-" + name, 1, finding});
    cases.push_back({"bugs/good-" + name, 0, "PASSED"});
  }
  return cases;
}

INSTANTIATE_TEST_SUITE_P(Bugs, RealProgram, ::testing::ValuesIn(bugs_and_twins()), name_of_case);

INSTANTIATE_TEST_SUITE_P(
    Semantics, RealProgram,
    ::testing::ValuesIn(std::vector<RealCase>{
        {"semantics/api_error_codes.cu", 0, "cudaMalloc memory as a symbol: ok"},
        {"semantics/callback_waits_for_host.cu", 0, "done"},
        {"semantics/cast_saturates.cu", 0, "after -2.5: 1 0 0 0"},
        {"semantics/device_heap.cu", 0, "null\nrefused"},
        {"semantics/early_return_ballot.cu", 0, "20\n"},
        {"semantics/early_return_barrier.cu", 0, ".cu:7: warning: early-exit"},
        {"semantics/edge_values.cu", 0, "2147483647 [2147483647]"},
        {"semantics/elapsed_time_without_wait.cu", 1, ".cu:9: invalid-call"},
        {"semantics/hip_facts.hip", 0, "alignof(double4) 32 [32]"},
        {"semantics/host_pointer_in_constant_table.cu", 1, ".cu:3: invalid-access"},
        {"semantics/launch_kernel_stale_error.cu", 0, "0\n"},
        {"semantics/ldg_of_written_data.cu", 1, ".cu:7: stale-read"},
        {"semantics/misaligned_shared_array.cu", 1, ".cu:9: invalid-access"},
        {"semantics/pageable_upload_then_nonblocking.cu", 1, ".cu:3: race"},
        {"semantics/per_thread_default_stream.cu", 1, ": race",
         "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"},
        {"semantics/release_on_other_flag.cu", 1, ".cu:6: race"},
        {"semantics/shared_optin_limit.cu", 1, ".cu:8: invalid-launch"},
        {"semantics/shuffle_width.cu", 1, ".cu:3: incomplete-collective"},
        {"semantics/symbol_as_void_pointer.cu", 0, "42\n"},
        {"semantics/use_before_async_allocation.cu", 1, ".cu:2: race"},
        {"semantics/wavefront_spin_lock.hip", 1, ".hip:5: deadlock"}}),
    name_of_case);

INSTANTIATE_TEST_SUITE_P(
    RealCode, RealProgram,
    ::testing::ValuesIn(std::vector<RealCase>{
        {"real-code/callback_wakes_host.cu", 0, "PASSED"},
        {"real-code/data_beside_program/main.cu", 3, "launched no kernel"},
        {"real-code/device_clock_rate.cu", 0, "PASSED"},
        {"real-code/driver_header_from_toolkit.cpp", 3, "launched no kernel"},
        {"real-code/exchange_as_store.cu", 0, "PASSED"},
        {"real-code/header_guards.cu", 0, "PASSED"},
        {"real-code/hip_free_message.hip", 1, "freed with hipHostFree"},
        {"real-code/host_assert_vanishes.cu", 1, ".cu:12: program-failure"},
        {"real-code/host_file_own_indices.cpp", 3, "launched no kernel"},
        {"real-code/launch_by_adl.cu", 0, "PASSED"},
        {"real-code/launch_void_pointer.cu", 0, "PASSED"},
        {"real-code/lock_without_acquire.cu", 1, ".cu:5: race: a thread has seen another's signal"},
        {"real-code/lost_source_lines/main.cu", 1, "main.cu:6: race", "other.cpp --engine emu"},
        {"real-code/missing_members.cu", 0, "PASSED"},
        {"real-code/openmp_host.cu", 0, "PASSED", "-fopenmp"},
        {"real-code/scan_unused_lanes.cu", 0, "PASSED"},
        {"real-code/small_runtime_names.cu", 3, "launched no kernel"},
        {"real-code/stream_default_macro.cu", 0, "PASSED"},
        {"real-code/unused_curesult.cu", 0, "PASSED"}}),
    name_of_case);

using RealProject = ProgramWithNvcc;

TEST_F(RealProject, WhatBothEnginesFindIsReportedOnce) {
  folder_.write("main.cu", R"(__global__ void clash(int* data) { *data = threadIdx.x; }
      int main() {
        int *data, *pinned;
        cudaMalloc(&data, 4), cudaMallocHost(&pinned, 4), *pinned = 1;
        cudaMemcpyAsync(data, pinned, 4, cudaMemcpyHostToDevice);
        *pinned = 2;
        clash<<<1, 2>>>(data);
      })");
  const auto report = findings_of("driftlock check main.cu --seed 1");
  EXPECT_EQ(report["runs"][0]["findings"], 2);
  EXPECT_EQ(report["runs"][1]["findings"], 2);
  EXPECT_EQ(report["findings"].size(), 2);
}

TEST_F(RealProject, AHarmlessCastHidesNoneOfTheEmulatorsFindings) {
  folder_.write("main.cu", R"(struct Pair { unsigned a[4], b[4]; };
      __global__ void cast(Pair* pair, float x) { pair->a[0] = (unsigned)x; }
      __global__ void overrun(Pair* pair, int i) { pair->a[i] = 1; }
      int main() {
        Pair* pair;
        cudaMalloc(&pair, sizeof *pair), cast<<<1, 1>>>(pair, -1), overrun<<<1, 1>>>(pair, 5);
      })");
  EXPECT_THAT(output_of(1, "driftlock check main.cu --seed 1"),
              HasSubstr("main.cu:3: out-of-bounds"));
}

TEST_F(RealProject, AHostLibraryThatCallsTheRuntimeIsCheckedWithItsProgram) {
  succeed(R"(cmake -G Ninja -S "$CASES"/real-code/cmake_host_library -B b \
      -DCMAKE_PREFIX_PATH="$BUILD" && cmake --build b)");
  EXPECT_THAT(succeed("ctest --test-dir b -V"), HasSubstr("PASSED: no hazard"));
}

}  // namespace
}  // namespace driftlock::test
