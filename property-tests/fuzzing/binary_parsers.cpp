#include <driftlock/io/onnx/models.hpp>
#include "property-tests/fuzzing/accepts.hpp"
#include "property-tests/fuzzing/parsers.hpp"
#include "reference/nn/inference.hpp"
#include "reference/simd/targets.hpp"
#include "reference/stages.hpp"
#include "src/io/table.hpp"

#include <tbb/task_arena.h>
#include <xxhash.h>

#include <cstring>
#include <span>

namespace driftlock::fuzzing {
namespace {

HostArray<std::byte> bytes_of(std::string_view input) {
  const auto bytes = std::as_bytes(std::span(input));
  return {bytes.begin(), bytes.end()};
}

SimdTarget best_simd() { return reference::resolve(SimdTarget::kAuto); }

/// Threads would make the coverage of one input vary.
template <class Parse>
bool accepts_on_one_thread(Parse parse) {
  static tbb::task_arena arena(1);
  return arena.execute([&] { return accepts(parse); });
}

/// Both kinds of stream have it at the same place, and it covers all that follows.
void fit_checksum(HostArray<std::byte>& bytes) {
  constexpr std::size_t kCovered = offsetof(CompressedHeader, chains);
  if (bytes.size() < kCovered) return;
  const std::uint64_t checksum = XXH3_64bits(bytes.data() + kCovered, bytes.size() - kCovered);
  std::memcpy(&bytes[offsetof(CompressedHeader, checksum)], &checksum, sizeof checksum);
}

}  // namespace

bool parse_pages(std::string_view input) {
  return accepts_on_one_thread([&] {
    const Pages pages = Pages::open(bytes_of(input));
    const Digits digits = reference::unpack(pages, {});
    DRIFTLOCK_CHECK(digits.size() == pages.samples());
    for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
      for (std::uint32_t i = digits.row_start[row]; i < digits.row_start[row + 1]; ++i) {
        DRIFTLOCK_CHECK(pad_of(digits.cell[i]) < row_geometry()[row % kRows].pads);
        DRIFTLOCK_CHECK(i == digits.row_start[row] || digits.cell[i - 1] < digits.cell[i]);
      }
    }
  });
}

bool parse_streams(std::string_view input) {
  HostArray<std::byte> bytes = bytes_of(input);
  fit_checksum(bytes);
  return accepts_on_one_thread([&] {
    const CompressedClusters columns =
        input.starts_with("DLCE") ? reference::decode(EncodedClusters::open(bytes), best_simd())
                                  : CompressedClusters::open(bytes);
    DRIFTLOCK_CHECK(accepts([&] { CompressedClusters::open(columns.bytes()); }));
    const Clusters clusters = reference::decompress(columns, {}, best_simd());
    const Detector detector(columns.detector());
    DRIFTLOCK_CHECK(clusters.size() == columns.size() &&
                    accepts([&] { validate(clusters, detector); }));
  });
}

bool parse_sectors(std::string_view input) {
  const HostArray<std::byte> bytes = bytes_of(input);
  const bool starts_with_one = accepts([&] {
    const SectorBuffer buffer(bytes);
    std::uint32_t tracks = 0;
    std::uint32_t clusters = 0;
    for (const OutputTrack& track : buffer) {
      ++tracks;
      clusters += track.clusters().size();
    }
    DRIFTLOCK_CHECK(tracks == buffer.header().tracks && clusters == buffer.header().clusters);
  });
  // Hashing reads every field.
  return accepts([&] { io::content_hash(io::tables_of(SectorOutput(bytes))); }) && starts_with_one;
}

bool parse_models(std::string_view input) {
  return accepts([&] {
    const nn::Model model = io::parse_model("model", std::string(input));
    DRIFTLOCK_CHECK(model.network.has_value() == model.obstacle.empty());
    if (!model.network) return;
    const HostArray<float> inputs(model.inputs, 1);
    HostArray<float> outputs(model.outputs);
    reference::InferenceScratch scratch;
    reference::Inference(model, best_simd()).run(inputs, outputs, scratch);
  });
}

}  // namespace driftlock::fuzzing
