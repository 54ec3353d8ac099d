#pragma once

// Holds any kernel to any host function, from a GoogleTest test that driftlock_add_kernel_test
// builds.

#include <driftlock/base/errors.hpp>
#include <driftlock/gpu/runtime/stream.hpp>
#include <driftlock/report/findings.hpp>

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <chrono>
#include <cstdlib>
#include <sstream>
#include <utility>

namespace driftlock {

/// Floats agree only if their bits do, so 0 differs from -0 and a NaN equals itself.
struct SameBits {
  template <class A, class B>
  bool operator()(const A& a, const B& b) const {
    if constexpr (std::is_floating_point_v<A>) {
      using Bits = std::conditional_t<sizeof(A) == 4, std::uint32_t, std::uint64_t>;
      return std::bit_cast<Bits>(a) == std::bit_cast<Bits>(b);
    } else {
      return a == b;
    }
  }
};

namespace detail {

inline constexpr std::chrono::seconds kTimeForShrinking{30};

/// Empty if they agree. Ranges are compared element by element.
template <class A, class B, class Agree>
std::string difference(const A& host, const B& kernel, const Agree& agree) {
  if constexpr (requires { std::size(host), host[0]; }) {
    if (std::size(host) != std::size(kernel))
      return " size" + difference(std::size(host), std::size(kernel), SameBits());
    for (std::size_t i = 0; i < std::size(host); ++i) {
      if (std::string text = difference(host[i], kernel[i], agree); !text.empty())
        return "[" + std::to_string(i) + "]" + text;
    }
    return {};
  } else {
    if (agree(host, kernel)) return {};
    return ": the host has " + ::testing::PrintToString(host) + ", and the kernel " +
           ::testing::PrintToString(kernel);
  }
}

inline ProcessingSettings draw_schedule() {
  return {.block_size = *rc::gen::element(64, 128, 192, 256).as("block size"),
          .warp_size = *rc::gen::element(32, 64).as("warp size"),
          .resident_blocks = *rc::gen::element(2, 1, 3, 6).as("resident blocks"),
          .schedule_seed =
              *rc::gen::resize(100, rc::gen::inRange<std::uint64_t>(1, 1000000)).as("schedule")};
}

template <class Device, class Input>
auto run_kernels(Device& device, gpu::Stream& stream, const Input& input, bool& is_device_gone) {
  try {
    auto result = gpu::run_on(stream, [&] {
      if constexpr (std::is_invocable_v<Device&, gpu::Stream&, const Input&>) {
        return device(stream, input);
      } else {
        return device(input);
      }
    });
    stream.synchronize();
    return result;
  } catch (const DeviceLost&) {
    is_device_gone = true;
    throw;
  } catch (const OutOfDeviceMemory&) {
    throw;
  } catch (const BackendUnavailable&) {
    is_device_gone = true;
    throw;
  }
}

}  // namespace detail

/// Fails the test unless `device(stream, input)`, or `device(input)` in ordinary CUDA, agrees with
/// `host(input)`, without a hazard, for generated inputs and schedules. Both are shrunk if it
/// fails, unless the fault has ended the device's work. Without a device the test is skipped. The
/// cases are the same on every run, unless RapidCheck's RC_PARAMS names a seed.
template <class Input, class Host, class Device, class Agree = SameBits>
void expect_kernel_agrees(const rc::Gen<Input>& inputs, Host host, Device device,
                          Agree agree = {}) {
  try {
    const gpu::Stream probe({});
  } catch (const BackendAbsent& error) {
    GTEST_SKIP() << "The kernels cannot run here: " << error.what();  // CTest looks for this.
  } catch (const BackendUnavailable& error) {
    FAIL() << "The device is out of order: " << error.what();
  }
  setenv("RC_PARAMS", "seed=1", 0);
  // RapidCheck shrinks for as long as a smaller case fails, so once the time is up, none does.
  using Clock = std::chrono::steady_clock;
  Clock::time_point end_of_shrinking = Clock::time_point::max();
  bool is_device_gone = false;
  const rc::detail::TestResult result = rc::detail::checkTestable([&] {
    // Without the device, every smaller case would fail for no fault of its own.
    if (is_device_gone || Clock::now() > end_of_shrinking) return;
    const Input input = *inputs.as("input");
    const ProcessingSettings schedule = detail::draw_schedule();
    const Clock::time_point if_it_passes = std::exchange(
        end_of_shrinking, std::min(end_of_shrinking, Clock::now() + detail::kTimeForShrinking));
    gpu::Stream stream(schedule);
    const auto actual = detail::run_kernels(device, stream, input, is_device_gone);
    for (const Hazard& hazard : stream.hazards()) RC_FAIL(report::text_of({hazard}));
    if (const std::string text = detail::difference(host(input), actual, agree); !text.empty())
      RC_FAIL("result" + text);
    end_of_shrinking = if_it_passes;
  });
  if (result.template is<rc::detail::SuccessResult>()) return;
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  FAIL() << message.str();
}

}  // namespace driftlock
