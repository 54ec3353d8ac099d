// Programs whose faults hide from `check`: in files, in other processes and in other cards'
// branches.

#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

class Hidden : public Program {
 protected:
  void SetUp() override { succeed(R"(cp -r "$CASES"/programs/* .)"); }

  [[nodiscard]] std::string check(int status, const std::string& arguments) const {
    return output_of(status, "driftlock check --engine emu --schedules 2 " + arguments);
  }
};

TEST_F(Hidden, AResultDependsOnTheScheduleWhereverItGoes) {
  for (const auto& [mode, place] :
       {std::pair("1", "the file result.txt"), {"2", "the error output"}, {"3", "the output"}}) {
    EXPECT_THAT(check(1, std::string("order.cu -DMODE=") + mode),
                AllOf(HasSubstr("order.cu:11: schedule-dependent-output"), HasSubstr(place)));
  }
}

TEST_F(Hidden, SortedResultsPaddingAndSpareCapacityAreNoFindings) {
  folder_.write("sound.cu", R"(#include <algorithm>
      #include <cstdio>
      struct Hit { char row; double x; short pad; };
      __global__ void compact(int* count, Hit* out) {
        if (threadIdx.x % 3 != 0) return;
        Hit& hit = out[atomicAdd(count, 1)];
        hit.row = 1, hit.x = threadIdx.x, hit.pad = 2;
      }
      int main() {
        static Hit host[64];
        Hit* out;
        int *count, n;
        cudaMalloc(&count, 4), cudaMalloc(&out, sizeof host), cudaMemset(count, 0, 4);
        compact<<<1, 64>>>(count, out);
        cudaMemcpy(&n, count, 4, cudaMemcpyDeviceToHost);
        cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
        std::sort(host, host + n, [](const Hit& a, const Hit& b) { return a.x < b.x; });
        FILE* file = fopen("hits.bin", "wb");
        fwrite(host, sizeof(Hit), n, file), fclose(file);
      })");
  EXPECT_THAT(check(0, "sound.cu"), HasSubstr("PASSED"));
}

TEST_F(Hidden, UnwrittenElementsAreToldFromWidePadding) {
  folder_.write("save.cu", R"(#include <cstdio>
      __global__ void fill(float* out) {
        const int i = threadIdx.x;
        if (WRITTEN) out[i] = i;
      }
      int main() {
        static float host[256];
        float* out;
        cudaMalloc(&out, sizeof host);
        fill<<<1, 256>>>(out);
        cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
        char name[] = "saved-XXXXXX";
        FILE* file = fdopen(mkstemp(name), "wb");
        fwrite(host, 1, sizeof host, file), fclose(file);
      })");
  // The first is what three floats leave of a struct that is aligned to 32 bytes.
  for (const auto& [written, status] :
       {std::pair("i % 8 < 3", 0), {"i % 2 == 0", 1}, {"i > 0 && i < 255", 1}}) {
    EXPECT_THAT(check(status, std::string("save.cu '-DWRITTEN=") + written + "'"),
                HasSubstr(status == 0 ? "PASSED" : "that nothing wrote"));
  }
}

TEST_F(Hidden, AFirstRunThatSaysMoreHidesNothing) {
  succeed(
      R"sh(sed -i 's/^int main() {/& if (!fopen("input", "r")) puts("new"), fopen("input", "w");/' order.cu)sh");
  EXPECT_THAT(check(1, "order.cu -DMODE=0"), HasSubstr("schedule-dependent-output"));
}

TEST_F(Hidden, EachIsFoundAtItsLine) {
  for (const auto& [file, finding] :
       {std::pair("short_grid.cu", "short_grid.cu:8: uninitialised-read: 928 bytes"),
        {"fork.cu", "fork.cu:5: race"},
        {"hopper_branch.cu", "hopper_branch.cu:4: race"},
        {"reset.cu", "reset.cu:2: use-after-free"},
        {"host_overrun.cu", "host_overrun.cu:9: out-of-bounds"}})
    EXPECT_THAT(check(1, file), HasSubstr(finding));
  EXPECT_THAT(check(0, "hopper_branch.cu --arch sm_80"), HasSubstr("sm_80"));
}

TEST_F(Hidden, ACMakeTargetIsCheckedWithEveryMacroThatItIsBuiltWith) {
  succeed(R"(cmake -G "Ninja Multi-Config" -S cmake_options -B b -DCMAKE_PREFIX_PATH="$BUILD")");
  for (const std::string way : {"definitions", "options", "late_library", "source_property"}) {
    EXPECT_THAT(shell("ctest --test-dir b -C Release --output-on-failure -R by_" + way).output,
                HasSubstr(".cu:4: race"))
        << way;
  }
}

}  // namespace
}  // namespace driftlock::test
