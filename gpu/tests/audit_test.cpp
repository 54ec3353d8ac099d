#include "gpu/audit/audit.hpp"
#include "src/testing/support.hpp"

#include <cstdlib>
#include <set>

namespace driftlock::test {
namespace {

using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

audit::Audit audit_of(const std::string& folder) {
  audit::Audit result;
  read_files(build_path("gpu/" + folder), result);
  return result;
}

std::set<std::string> violations_of(const audit::Audit& result) {
  std::set<std::string> found;
  for (const audit::Violation& each : result.violations)
    found.insert(each.function + ": " + std::string(name_of(each.kind)));
  return found;
}

class VendorCode : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(build_path(GetParam() == "CUDA"
                                                ? "lib/driftlock/backends/cuda.so"
                                                : "lib/driftlock/backends/hip.so"))) {
      GTEST_SKIP() << "the module was not built";
    }
  }
};

TEST_P(VendorCode, NoKernelContractsApproximatesOrFlushes) {
  const audit::Audit result = audit_of(GetParam());
  EXPECT_THAT(violations_of(result), IsEmpty());
  EXPECT_THAT(gaps_of(result), IsEmpty());
  EXPECT_EQ(result.float_instructions.size(), GetParam() == "CUDA" ? 1 : 2);
  for (const auto& [kind, count] : result.float_instructions) EXPECT_GT(count, 1000) << kind;
}

TEST_P(VendorCode, EveryKernelHasItsResources) {
  const audit::Audit result = audit_of(GetParam());
  EXPECT_GT(result.kernels.size(), 30);
  unsigned most_shared = 0;
  for (const audit::Resources& kernel : result.kernels) {
    EXPECT_THAT(kernel.target, ::testing::MatchesRegex("(sm_|gfx)[0-9a-f]+(-[0-9]+)?(-generic)?"));
    if (kernel.kernel.find("construct_in") == std::string::npos) continue;
    EXPECT_GT(kernel.registers, 32);
    most_shared = std::max(most_shared, kernel.shared_bytes);
  }
  EXPECT_GT(most_shared, 1000);
}

TEST_P(VendorCode, TheCanaryPassesWithOurFlagsAndFailsWithCarelessOnes) {
  const audit::Audit exact = audit_of("audit/" + GetParam());
  EXPECT_GE(exact.kernels.size(), 3);
  EXPECT_THAT(violations_of(exact), IsEmpty());
  EXPECT_THAT(violations_of(audit_of("audit/fused-" + GetParam())),
              IsSupersetOf({"multiply_add: contraction"}));
  EXPECT_THAT(violations_of(audit_of("audit/fast-" + GetParam())),
              IsSupersetOf({"divide: approximation", "square_root: approximation",
                            "multiply_add: flush to zero"}));
}

INSTANTIATE_TEST_SUITE_P(, VendorCode, ::testing::Values("CUDA", "HIP"),
                         [](const auto& vendor) { return vendor.param; });

TEST(Audit, PtxThatPtxasMayStillFuseOrFlushIsInexact) {
  audit::Audit result;
  read_ptx(
      ".entry exact(\n mul.rn.f32 %f1, %f2, %f3;\n add.s32 %r1, %r2, 1;\n"
      ".entry open(\n @%p1 mul.f32 %f1, %f2, %f3;\n"
      ".entry sum(\n atom.global.add.f32 %f1, [%rd1], %f2;\n",
      result);
  EXPECT_THAT(violations_of(result), ElementsAre("open: contraction", "sum: flush to zero"));
}

std::set<std::string> violations_in_assembly(const std::string& instructions) {
  audit::Audit result;
  read_amd_assembly(".type k,@function\n" + instructions, result);
  return violations_of(result);
}

TEST(Audit, ACorrectionCountsInEitherHalfOfADualInstruction) {
  for (const char* const text :
       {"v_sqrt_f32_e32 v3, v0\n v_dual_mov_b32 v3, 0 :: v_dual_add_nc_u32 v4, -1, v3",
        "v_sqrt_f32_e32 v3, v0\n v_dual_add_nc_u32 v4, -1, v3 :: v_dual_mov_b32 v5, 0",
        "v_rcp_f32_e32 v3, v0\n v_dual_mul_f32 v3, 0x5f7ffffc, v3 :: v_dual_mov_b32 v4, 0"}) {
    EXPECT_THAT(violations_in_assembly(text), IsEmpty()) << text;
  }
}

TEST(Audit, ADualInstructionHidesNoApproximation) {
  for (const char* const text :
       {"v_sqrt_f32_e32 v3, v0\n v_dual_add_nc_u32 v4, -1, v2 :: v_dual_mov_b32 v5, v3",
        "v_sqrt_f32_e32 v3, v0\n v_dual_mov_b32 v4, 0 :: v_dual_mov_b32 v3, 0\n"
        "v_add_nc_u32_e32 v4, -1, v3",
        "v_div_scale_f32 v1, null, v2, v2, v3\n v_dual_mov_b32 v4, 0 :: v_dual_mov_b32 v1, v2\n"
        "v_rcp_f32_e32 v3, v1"}) {
    EXPECT_THAT(violations_in_assembly(text), ElementsAre("k: approximation")) << text;
  }
}

TEST(Audit, AScalarRootNeedsItsCorrectionToo) {
  EXPECT_THAT(violations_in_assembly("v_s_sqrt_f32 s3, s2\n s_add_co_i32 s4, s3, -1"), IsEmpty());
  EXPECT_THAT(violations_in_assembly("v_s_sqrt_f32 s3, s2"), ElementsAre("k: approximation"));
}

TEST(Audit, CodeThatWasNotReadIsAGap) {
  const std::string_view ir = "define protected amdgpu_kernel void @k(ptr %x) {\n";
  const std::string_view assembly = ".name: k\n .wavefront_size: 64\n";
  audit::Audit amd;
  EXPECT_THAT(gaps_of(amd), ElementsAre("no kernel was found"));
  read_amd_ir(ir, amd);
  EXPECT_THAT(gaps_of(amd), ElementsAre(HasSubstr("the assembly of k is missing")));
  read_amd_assembly(assembly, amd);
  EXPECT_THAT(gaps_of(amd), IsEmpty());
  read_amd_assembly(assembly, amd);  // For a second target.
  EXPECT_THAT(gaps_of(amd), ElementsAre(HasSubstr("the LLVM IR of k is missing")));

  audit::Audit nvidia;
  read_ptxas_log("Compiling entry function 'k' for 'sm_90'\nptxas info : Used 8 registers", nvidia);
  EXPECT_THAT(gaps_of(nvidia), ElementsAre("the PTX of k is missing"));
  read_ptx(".visible .entry k(\n", nvidia);
  EXPECT_THAT(gaps_of(nvidia), IsEmpty());
}

// No one hipcc knows all these targets. The script here names its temporary files as hipcc does,
// and in place of IR it writes the options that it was given.
TEST(Audit, TheIrOfGenericTargetsAndOfThoseWithFeaturesIsKept) {
  const TemporaryFolder folder;
  const auto hipcc = folder.write("hipcc", R"(#!/bin/bash
if [[ $1 == -w ]]; then echo "$*" >"${!#}"; exit; fi
for target; do touch "my-file-hip-amdgcn-amd-amdhsa-$target".{bc,tmp.bc,s}; done
)");
  std::filesystem::permissions(hipcc, std::filesystem::perms::owner_all);
  const std::vector<std::string> targets{"gfx906", "gfx11-generic", "gfx90a:sramecc+:xnack-"};
  std::string command = "'" + source_path("src/cmake/keep-device-code").string() + "' '" +
                        (folder / "code").string() + "' '" + hipcc.string() + "'";
  for (const std::string& target : targets) command += " " + target;
  ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
  for (const std::string& target : targets)
    EXPECT_THAT(read_file(folder / ("code/" + target + ".ll")), HasSubstr("-mcpu=" + target + " "));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / "code"), {}), 7);
}

TEST(Audit, SpillsAreRead) {
  audit::Audit result;
  read_ptxas_log(
      "ptxas info    : Compiling entry function 'k' for 'sm_90'\n"
      "ptxas info    : Function properties for k\n"
      "    48 bytes stack frame, 40 bytes spill stores, 44 bytes spill loads\n"
      "ptxas info    : Used 255 registers, used 1 barriers, 96 bytes smem\n",
      result);
  read_amd_assembly(
      ".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"\n .group_segment_fixed_size: 96\n .name: k\n"
      " .private_segment_fixed_size: 48\n .vgpr_count: 255\n .vgpr_spill_count: 10\n "
      ".wavefront_size: 64\n",
      result);
  ASSERT_EQ(result.kernels.size(), 2);
  for (const audit::Resources& k : result.kernels) {
    EXPECT_THAT((std::array{k.registers, k.spilled_bytes, k.stack_bytes, k.shared_bytes}),
                ElementsAre(255, 40, 48, 96));
  }
}

}  // namespace
}  // namespace driftlock::test
