#include <driftlock/checker/emulator/builtins.hpp>
#include <driftlock/checker/emulator/device.hpp>
#include <driftlock/gpu/runtime/launch.hpp>

#include <gmock/gmock.h>

#include <array>
#include <numeric>
#include <set>
#include <utility>

namespace driftlock::emulator {
namespace {

using ::testing::HasSubstr;
using Words = std::vector<std::uint64_t>;

constexpr std::uint64_t kAll = ~std::uint64_t{0};

/// What `kernel` leaves in `size` words that start out zero.
Words run(void (*kernel)(std::uint64_t*), dim3 grid, dim3 block, std::size_t size,
          const Schedule& schedule = {}) {
  Words words(size);
  Device device(schedule);
  Stream stream(device);
  stream.launch(kernel, grid, block, words.data());
  stream.synchronize();
  return words;
}

std::string fault_of(void (*kernel)(std::uint64_t*), dim3 grid, dim3 block,
                     const Schedule& schedule = {}) {
  try {
    run(kernel, grid, block, 1, schedule);
  } catch (const DeviceFault& fault) {
    return fault.what();
  }
  return "no fault";
}

__global__ void count_visits(std::uint64_t* visits) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  ++visits[block * blockDim.x * blockDim.y * blockDim.z + thread];
}

TEST(Emulator, EveryThreadOfEveryBlockRunsOnce) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    EXPECT_EQ(run(count_visits, {4, 3, 2}, {7, 5, 2}, 1680, {seed}), Words(1680, 1));
  }
}

template <bool kWithBarrier>
__global__ void reverse_through_shared_memory(std::uint64_t* out) {
  __shared__ std::array<std::uint64_t, 65> tile;
  tile[threadIdx.x] = blockIdx.x * blockDim.x + threadIdx.x;
  if (kWithBarrier) __syncthreads();
  out[blockIdx.x * blockDim.x + blockDim.x - 1 - threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

TEST(Emulator, BlocksKeepTheirOwnSharedMemoryAcrossABarrier) {
  Words expected(650);
  std::iota(expected.begin(), expected.end(), 0);
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    EXPECT_EQ(run(reverse_through_shared_memory<true>, 10, 65, 650, {seed}), expected);
    EXPECT_NE(run(reverse_through_shared_memory<false>, 10, 65, 650, {seed}), expected);
  }
}

__global__ void log_arrivals(std::uint64_t* log) {
  log[1 + atomicAdd(log, 1)] = blockIdx.x * blockDim.x + threadIdx.x;
}

TEST(Emulator, TheSeedAloneChoosesTheOrder) {
  std::set<Words> orders;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Words order = run(log_arrivals, 4, 32, 129, {seed});
    EXPECT_EQ(order, run(log_arrivals, 4, 32, 129, {seed}));
    orders.insert(order);
  }
  EXPECT_EQ(orders.size(), 10);
}

/// Ends only once all blocks are resident.
__global__ void wait_for_all_blocks(std::uint64_t* arrived) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    while (atomicAdd(arrived, 0) < gridDim.x) {
    }
  }
  __syncthreads();
}

TEST(Emulator, MoreBlocksBecomeResidentWhileAllWait) {
  EXPECT_EQ(run(wait_for_all_blocks, 40, 32, 1, {.resident_blocks = 2}), Words{40});
}

/// Leaves in `out[1]` the most blocks that were under way at once.
__global__ void count_running_blocks(unsigned* out) {
  if (threadIdx.x == 0) atomicMax(&out[1], atomicAdd(&out[0], 1U) + 1);
  __syncthreads();
  if (threadIdx.x == 0) atomicSub(&out[0], 1U);
}

TEST(Emulator, TheSettingChoosesHowManyBlocksAreResident) {
  for (const int resident : {1, 3}) {
    gpu::Stream stream({.resident_blocks = resident});
    auto out = gpu::zeroed<unsigned>(stream, 2, "out");
    gpu::launch(count_running_blocks, gpu::Shape{40, 32}, stream, out.data());
    EXPECT_EQ(out.read(1), resident);
  }
}

__global__ void use_warp(std::uint64_t* out) {
  std::uint64_t* own = out + std::size_t{4} * threadIdx.x;
  own[0] = __ballot_sync(kAll, threadIdx.x % 4 == 0 ? 1 : 0);
  own[1] = __shfl_sync(kAll, threadIdx.x, warpSize - 1);
  own[2] = __shfl_up_sync(kAll, threadIdx.x, 3);
  own[3] = __shfl_down_sync(kAll, threadIdx.x, 3);
}

TEST(Emulator, WarpsHaveTheChosenWidth) {
  for (const std::size_t width : {32, 64}) {
    const Words out = run(use_warp, 1, 128, 512, {.warp_size = static_cast<unsigned>(width)});
    for (std::size_t thread = 0; thread < 128; ++thread) {
      const std::size_t lane = thread % width;
      EXPECT_THAT(Words(&out[4 * thread], &out[4 * thread] + 4),
                  ::testing::ElementsAre(0x1111111111111111 >> (64 - width),
                                         thread - lane + width - 1, lane >= 3 ? thread - 3 : thread,
                                         lane + 3 < width ? thread + 3 : thread));
    }
  }
}

__global__ void leave_early(std::uint64_t* out) {
  if (threadIdx.x >= 5) return;
  __syncthreads();
  atomicMax(out, __ballot_sync(kAll, 1));
}

TEST(Emulator, NobodyWaitsForThreadsThatHaveExited) {
  for (std::uint64_t seed = 0; seed < 10; ++seed)
    EXPECT_EQ(run(leave_early, 2, 64, 1, {seed}), Words{31});
}

__global__ void wait_in_two_places(std::uint64_t* /*out*/) {
  if (threadIdx.x < 16) {
    __syncwarp();
  } else {
    __syncthreads();
  }
}

__global__ void assume_32_lanes(std::uint64_t* /*out*/) { __syncwarp(0xFFFFFFFF); }

TEST(Emulator, WhatAGpuWouldRefuseOrHangOnIsAFault) {
  EXPECT_THAT(fault_of(wait_in_two_places, 1, 32),
              HasSubstr("16 threads wait at a barrier and 16 in warp"));
  EXPECT_EQ(fault_of(assume_32_lanes, 1, 64), "no fault");
  EXPECT_THAT(fault_of(assume_32_lanes, 1, 64, {.warp_size = 64}),
              HasSubstr("mask 0xffffffff omits it"));
  EXPECT_THAT(fault_of(count_visits, 0, 32), HasSubstr("a grid of 0"));
  EXPECT_THAT(fault_of(count_visits, 1, 1025), HasSubstr("a block of 1025"));
}

TEST(Emulator, WorkWaitsUntilItIsForcedAndAFaultEndsAllWork) {
  Device device({});
  Stream stream(device);
  std::uint64_t visits = 0;
  stream.launch(count_visits, 1, 1, &visits);
  const Event event = stream.record();
  stream.launch(count_visits, 1, 1, &visits);
  EXPECT_EQ(visits, 0);
  device.wait(event);
  EXPECT_EQ(visits, 1);

  stream.launch(wait_in_two_places, 3, 32, &visits);
  stream.launch(count_visits, 1, 1, &visits);
  EXPECT_THROW(stream.synchronize(), DeviceFault);
  EXPECT_THROW(stream.synchronize(), DeviceFault);
  EXPECT_EQ(visits, 2);
}

TEST(Emulator, SomeSeedsStartWorkEarly) {
  std::set<std::uint64_t> done_unasked;
  for (std::uint64_t seed = 1; seed < 10; ++seed) {
    Device device({seed});
    Stream stream(device);
    std::uint64_t visits = 0;
    for (int i = 0; i < 20; ++i) stream.launch(count_visits, 1, 1, &visits);
    done_unasked.insert(visits);
  }
  EXPECT_EQ(*done_unasked.begin(), 0);
  EXPECT_GT(*done_unasked.rbegin(), 0);
}

TEST(Emulator, AddressesAreUsedAgainOnlyAfterAllOthers) {
  Device device({});
  const void* const kept = device.allocate(1, "kept");
  std::set<const void*> seen{kept};
  std::size_t allocations = 0;
  for (bool is_new = true; is_new; ++allocations) {
    const void* const block = device.allocate(0, "passing");
    ASSERT_NE(block, kept);
    is_new = seen.insert(block).second;
    ASSERT_TRUE(device.release(block));
  }
  EXPECT_GT(allocations, 10000);
}

__global__ void read_fresh_shared_memory(std::uint64_t* out) {
  __shared__ std::uint64_t word;
  out[blockIdx.x] = std::exchange(word, 0);
}

TEST(Emulator, FreshMemoryIsNeverZero) {
  EXPECT_THAT(run(read_fresh_shared_memory, 8, 1, 8), ::testing::Each(::testing::Ne(0)));
  Device device({});
  EXPECT_NE(*static_cast<std::uint64_t*>(device.allocate(8, "word")), 0);
}

}  // namespace
}  // namespace driftlock::emulator
