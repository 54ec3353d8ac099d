// Plain stand-ins for CUB and rocPRIM. They take their turn in the stream, as the real ones do.

#include <driftlock/gpu/primitives/primitives.hpp>

#include <driftlock/base/errors.hpp>
#include <driftlock/checker/emulator/device.hpp>

#include <algorithm>

namespace driftlock::gpu {
namespace {

template <class... T>
void enqueue(Stream& stream, std::function<void()> work, Span<T>... touched) {
  static_cast<emulator::Stream*>(stream.native_stream())
      ->call({std::as_writable_bytes(std::span(touched.data(), touched.size()))...},
             std::move(work));
}

}  // namespace

void exclusive_sum(Stream& stream, Span<std::uint32_t> values) {
  enqueue(
      stream,
      [values] {
        std::uint64_t sum = 0;
        for (std::uint32_t& value : values) {
          sum += std::exchange(value,
                               static_cast<std::uint32_t>(std::min<std::uint64_t>(sum, kNoIndex)));
        }
      },
      values);
}

void sort_pairs(Stream& stream, DeviceArray<std::uint64_t>& keys,
                DeviceArray<std::uint32_t>& values, int key_bits) {
  enqueue(
      stream,
      [key = Span<std::uint64_t>(keys), value = Span<std::uint32_t>(values), key_bits] {
        std::vector<std::pair<std::uint64_t, std::uint32_t>> pairs;
        for (std::size_t i = 0; i < key.size(); ++i) {
          DRIFTLOCK_CHECK(std::cmp_less_equal(std::bit_width(key[i]), key_bits));
          pairs.emplace_back(key[i], value[i]);
        }
        std::stable_sort(pairs.begin(), pairs.end(),
                         [](const auto& a, const auto& b) { return a.first < b.first; });
        for (std::size_t i = 0; i < key.size(); ++i) std::tie(key[i], value[i]) = pairs[i];
      },
      Span<std::uint64_t>(keys), Span<std::uint32_t>(values));
}

}  // namespace driftlock::gpu
