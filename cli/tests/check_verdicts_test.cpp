// Programs whose faults hide from `check`: in files, in other processes and in other cards'
// branches.

#include <driftlock/cli/tests/program.hpp>

namespace driftlock::test {
namespace {

class Hidden : public Program {
 protected:
  void SetUp() override { succeed(R"(cp -r "$CASES"/programs/* .)"); }

  [[nodiscard]] std::string check(int status, const std::string& arguments) const {
    return output_of(status, "driftlock check --schedules 2 " + arguments);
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
  succeed(R"(cmake -G Ninja -S cmake_options -B b -DCMAKE_PREFIX_PATH="$BUILD")");
  for (const std::string way : {"definitions", "options", "late_library", "source_property"}) {
    EXPECT_THAT(shell("ctest --test-dir b --output-on-failure -R by_" + way).output,
                HasSubstr(".cu:4: race"))
        << way;
  }
}

}  // namespace
}  // namespace driftlock::test
