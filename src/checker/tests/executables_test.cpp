// `driftlock check -- PROGRAM`, on programs that nvcc builds as their users would.

#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

using ::testing::Not;

constexpr const char* kCheckable = R"sh(eval "$(driftlock check --environment)" && )sh";

/// It races if it has an argument, and never ends if it has two.
constexpr const char* kCounter = R"(#include <cstdio>
__global__ void count(int* total, bool is_racy) {
  if (is_racy) *total += 1;
  else atomicAdd(total, 1);
}
int main(int words, char**) {
  int* total;
  cudaMallocManaged(&total, 4), *total = 0;
  count<<<2, 64>>>(total, words == 2);
  cudaDeviceSynchronize();
  if (words == 3) fclose(fopen("started", "w"));
  while (words == 3) count<<<1, 1>>>(total, false), cudaDeviceSynchronize();
  printf("counted %d\n", *total);
})";

class Executable : public ProgramWithNvcc {
 protected:
  void build(const std::string& source, const std::string& flags = "") {
    folder_.write("main.cu", source);
    succeed(kCheckable + ("nvcc main.cu -o program " + flags));
  }
};

TEST_F(Executable, AnUnchangedCMakeProjectIsCheckedThroughCTest) {
  folder_.write("main.cu", kCounter);
  folder_.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.22)
      project(user CXX CUDA)
      enable_testing()
      add_executable(program main.cu)
      add_test(sound program)
      add_test(racy program racy))");
  succeed(kCheckable + std::string("cmake -G Ninja -B b && cmake --build b"));
  EXPECT_THAT(succeed("driftlock check -- ctest --test-dir b -R sound"), HasSubstr("PASSED"));
  const auto race = findings_of("sh -c 'driftlock check \"$@\" -- ctest --test-dir b' sh");
  ASSERT_EQ(race["findings"].size(), 1);
  EXPECT_THAT(output_of(1, race["findings"][0]["replay"]),
              AllOf(HasSubstr("main.cu:3: race"), HasSubstr("| if (is_racy) *total += 1;")));
}

TEST_F(Executable, ABuildThatCannotBeCheckedIsRefusedWithTheFlagThatMendsIt) {
  folder_.write("main.cu", kCounter);
  succeed("nvcc main.cu -o static");
  succeed("nvcc main.cu -cudart shared -gencode arch=compute_80,code=sm_80 -o no-ptx");
  EXPECT_THAT(output_of(2, "driftlock check -- ./static"), HasSubstr("-cudart shared"));
  EXPECT_THAT(output_of(2, "driftlock check -- sh -c './static; true'"),
              HasSubstr("-cudart shared"));
  EXPECT_THAT(output_of(2, "driftlock check -- ./no-ptx"), HasSubstr("code=compute_"));
  EXPECT_THAT(output_of(2, "driftlock check -- ./absent"), HasSubstr("cannot run ./absent"));
}

TEST_F(Executable, ARunThatIsCutShortIsNoVerdictAndLeavesNothingBehind) {
  build(kCounter);
  EXPECT_THAT(output_of(3, "driftlock check --timeout 1 -- ./program a b"),
              AllOf(HasSubstr("unfinished"), Not(HasSubstr("PASSED"))));
  // The program is a grandchild here, in a session of its own. The shell lets a command that runs
  // in the background ignore SIGINT, unless `env` says otherwise.
  for (const std::string signal : {"INT", "TERM"}) {
    EXPECT_EQ(succeed(R"(rm -f started && mkdir -p work && export TMPDIR=$PWD/work
        env --default-signal driftlock check -- \
          setsid -w sh -c 'echo $$ >id && exec ./program a b' >/dev/null 2>&1 &
        until [ -f started ]; do sleep 0.05; done
        kill -)" + signal +
                      R"sh( $! && wait $! 2>/dev/null || true
        ls work; ! kill -0 "$(cat id)" 2>/dev/null)sh"),
              "")
        << signal;
  }
}

TEST_F(Executable, ASuppressionFollowsItsLineButNotAChangeOfIt) {
  build(kCounter);
  const auto race = findings_of("sh -c 'driftlock check \"$@\" -- ./program racy' sh");
  folder_.write("known", race["findings"][0]["suppression"].get<std::string>());
  const std::string check = "driftlock check --seed 1 --suppressions known -- ./program racy";
  build(std::string("\n\n") + kCounter);
  EXPECT_THAT(succeed(check), HasSubstr("Suppressed: race"));
  succeed(kCheckable +
          std::string("sed -i '1,2d; s/+= 1/+= 2/' main.cu && nvcc main.cu -o program"));
  EXPECT_THAT(output_of(1, check), HasSubstr("matched nothing"));
}

TEST_F(Executable, AnUntouchedPoolOfSixGigabytesWorks) {
  build(R"(#include <cstdio>
      __global__ void mark(char* pool, size_t at) { pool[at] = 7; }
      int main(int words, char**) {
        const size_t bytes = size_t{6} << 30;
        char *pool, last = 0;
        if (cudaMalloc(&pool, bytes) != cudaSuccess) return 1;
        mark<<<1, 1>>>(pool, bytes - 2 + words);
        cudaMemcpy(&last, pool + bytes - 1, 1, cudaMemcpyDeviceToHost);
        printf("last %d\n", last);
        return cudaFree(pool);
      })");
  EXPECT_THAT(succeed("driftlock check -- ./program"), HasSubstr("last 7"));
  EXPECT_THAT(output_of(1, "driftlock check -- ./program beyond"),
              HasSubstr("main.cu:2: out-of-bounds"));
}

TEST_F(Executable, SeparateFilesShareRecursionAndVirtualCalls) {
  folder_.write("other.cu", R"(__device__ int calls;
      __device__ int fibonacci(int n) {
        atomicAdd(&calls, 1);
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
      })");
  build(R"(#include <cstdio>
      extern __device__ int calls;
      __device__ int fibonacci(int n);
      struct Shape { __device__ virtual int size(int n) { return n; } };
      struct Spiral : Shape { __device__ int size(int n) override { return fibonacci(n); } };
      __device__ Shape* shapes[2];
      __global__ void make() { shapes[0] = new Shape, shapes[1] = new Spiral; }
      __global__ void measure() { printf("%d,", shapes[threadIdx.x % 2]->size(5 + threadIdx.x)); }
      int main() {
        int count = 0;
        make<<<1, 1>>>(), measure<<<1, 4>>>();
        cudaMemcpyFromSymbol(&count, calls, 4);
        printf(" in %d calls\n", count);
      })",
        "other.cu -rdc=true -arch=sm_80");
  EXPECT_THAT(succeed("driftlock check -- ./program"), HasSubstr("5,8,7,21, in 92 calls"));
}

TEST_F(Executable, TheDriverLoadsAModuleAndLaunchesItsKernel) {
  folder_.write("kernel.cu",
                R"(extern "C" __global__ void fill(int* out) { out[threadIdx.x] = 9; })");
  succeed("nvcc -ptx -lineinfo kernel.cu");
  build(R"(#include <cstdio>
      #include <cuda.h>
      int main(int words, char**) {
        CUcontext context;
        CUmodule module;
        CUfunction fill;
        CUdeviceptr out;
        int last = 0;
        void* arguments[] = {&out};
        cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context);
        cuModuleLoad(&module, "kernel.ptx"), cuModuleGetFunction(&fill, module, "fill");
        cuMemAlloc(&out, 32 * 4);
        cuLaunchKernel(fill, 1, 1, 1, 31 + words, 1, 1, 0, nullptr, arguments, nullptr);
        cuMemcpyDtoH(&last, out + 31 * 4, 4);
        printf("last %d\n", last);
      })",
        R"(-Xlinker "$BUILD"/lib/driftlock/preload/libcuda.so.1)");
  EXPECT_THAT(succeed("driftlock check -- ./program"), HasSubstr("last 9"));
  EXPECT_THAT(output_of(1, "driftlock check -- ./program more"),
              HasSubstr("kernel.cu:1: out-of-bounds"));
}

TEST_F(Executable, AGraphOrdersOnlyWhatItsEdgesOrder) {
  build(R"(#include <cstdio>
      __global__ void add(int* total) { *total += 1; }
      int main(int words, char**) {
        int *total, sum = 0;
        cudaStream_t main, side;
        cudaEvent_t fork, join;
        cudaGraph_t graph;
        cudaGraphExec_t runnable;
        cudaMalloc(&total, 4), cudaMemset(total, 0, 4);
        cudaStreamCreate(&main), cudaStreamCreate(&side);
        cudaEventCreate(&fork), cudaEventCreate(&join);
        cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal);
        if (words == 1) add<<<1, 1, 0, main>>>(total);
        cudaEventRecord(fork, main), cudaStreamWaitEvent(side, fork);
        if (words == 2) add<<<1, 1, 0, main>>>(total);
        add<<<1, 1, 0, side>>>(total);
        cudaEventRecord(join, side), cudaStreamWaitEvent(main, join);
        cudaStreamEndCapture(main, &graph), cudaGraphInstantiate(&runnable, graph, 0);
        for (int i = 0; i < 3; ++i) cudaGraphLaunch(runnable, main);
        cudaMemcpy(&sum, total, 4, cudaMemcpyDeviceToHost);
        printf("sum %d\n", sum);
      })");
  EXPECT_THAT(succeed("driftlock check -- ./program"), HasSubstr("sum 6"));
  EXPECT_THAT(output_of(1, "driftlock check -- ./program apart"), HasSubstr("main.cu:2: race"));
}

TEST_F(Executable, EachOfTwoWarpsIsTheFirstToTakeALockUnderSomeDefaultSchedule) {
  build(R"(__device__ int lock, data;
      __global__ void update(int careless) {
        if (threadIdx.x % 32 != 0 || threadIdx.x > 32) return;
        while (atomicCAS(&lock, 0, 1) != 0) continue;
        if (threadIdx.x != careless) __threadfence();
        data += 1;
        __threadfence(), atomicExch(&lock, 0);
      }
      int main(int, char** words) { update<<<1, 1024>>>(atoi(words[1])); })");
  for (const char* const careless : {"0", "32"}) {
    EXPECT_THAT(output_of(1, std::string("driftlock check -- ./program ") + careless),
                HasSubstr("main.cu:6: race"));
  }
  succeed("driftlock check -- ./program 1");
}

TEST_F(Executable, WhatTheGuideLeavesUndefinedIsFoundAtItsLine) {
  build(R"(#include <cooperative_groups.h>
      __global__ void lend(int* data, bool is_faulty) {
        __shared__ int* lent[32];
        int own[4] = {1, 2, 3, 4};
        lent[threadIdx.x] = own, __syncthreads();
        data[threadIdx.x] = lent[threadIdx.x ^ is_faulty][data[32]];
      }
      __global__ void meet() { cooperative_groups::this_grid().sync(); }
      int main(int, char** words) {
        const int fault = atoi(words[1]);
        int *data, *pinned;
        cudaMalloc(&data, 256), cudaMallocHost(&pinned, 256), memset(pinned, 0, 256);
        cudaMemcpyAsync(data, pinned, 256, cudaMemcpyHostToDevice);
        if (fault != 1) cudaDeviceSynchronize();
        pinned[0] = 1;
        cudaMemcpy(data + (fault == 2 ? 7 : 8), data, 32, cudaMemcpyDeviceToDevice);
        lend<<<1, 32>>>(data, fault == 3);
        if (fault == 4) meet<<<2, 1>>>();
        else cudaLaunchCooperativeKernel(meet, 2, 1, nullptr);
      })");
  succeed("driftlock check -- ./program 0");
  for (const auto& [fault, finding] :
       {std::pair("1", "main.cu:13: race: the host changes the source"),
        {"2", "main.cu:16: invalid-call: a copy's source and destination overlap"},
        {"3", "main.cu:6: invalid-access: a thread takes the address of another"},
        {"4", "main.cu:8: invalid-launch: a kernel synchronises its grid"}})
    EXPECT_THAT(output_of(1, std::string("driftlock check -- ./program ") + fault),
                HasSubstr(finding));
}

TEST_F(Executable, KernelsRunUntilTheVeryEndOrElseTheCheckIsIncomplete) {
  build(R"(#include <unistd.h>
      #include <cooperative_groups.h>
      __global__ void meet() { cooperative_groups::this_thread_block().sync(); }
      __global__ void late(float* out) { *out = 2.f * threadIdx.x; }
      struct Owner {
        float* data;
        ~Owner() { late<<<1, 1>>>(data), cudaDeviceSynchronize(); }
      } owner;
      int main(int words, char**) {
        cudaMalloc(&owner.data, 4), meet<<<1, 64>>>();
        if (words != 2) cudaDeviceSynchronize();
        if (words > 1) _exit(0);
      })",
        "-G");
  succeed("driftlock check -- ./program && driftlock check -- ./program after waiting");
  EXPECT_THAT(output_of(3, "driftlock check -- ./program early"),
              HasSubstr("before all of its kernels had run"));
}

TEST_F(Executable, WithoutSourceLinesAFindingBelongsToItsKernel) {
  folder_.write("main.cu", R"(__device__ int data;
      __global__ void one() { data = threadIdx.x; }
      __global__ void two() { data = 2 * threadIdx.x; }
      int main() { one<<<1, 2>>>(), two<<<1, 2>>>(); })");
  const auto report = findings_of(R"(nvcc -cudart shared main.cu &&
      sh -c 'driftlock check "$@" -- ./a.out' sh)");
  ASSERT_EQ(report["findings"].size(), 2);
  folder_.write("known", report["findings"][0]["suppression"].get<std::string>());
  EXPECT_THAT(output_of(1, "driftlock check --suppressions known -- ./a.out"),
              AllOf(HasSubstr("Suppressed: race"), HasSubstr("the PTX of two:1: race")));
}

TEST_F(Executable, ACooperativeLaunchThatDoesNotFitIsNoPass) {
  build(R"(__global__ void idle() {}
      int main() { idle<<<1, 1>>>(), cudaLaunchCooperativeKernel(idle, 200, 32, nullptr); })");
  EXPECT_THAT(output_of(2, "driftlock check -- ./program"), HasSubstr("a cooperative launch"));
}

TEST_F(Executable, WhatTheDeviceLacksIsRefusedByName) {
  build(R"(int main() {
        cudaArray_t array;
        const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
        cudaMallocArray(&array, &format, 8, 8);
      })");
  EXPECT_THAT(output_of(2, "driftlock check -- ./program"),
              HasSubstr("which hold textures (cudaMallocArray)"));
}

}  // namespace
}  // namespace driftlock::test
