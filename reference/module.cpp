#include <driftlock/core/settings_text.hpp>
#include "reference/simd/targets.hpp"
#include "reference/stages.hpp"
#include "src/base/team.hpp"

#include <fmt/core.h>

namespace driftlock::reference {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const ProcessingSettings& processing)
      : simd_(resolve(processing.simd)), team_(processing.threads) {}

  [[nodiscard]] std::string device() const override {
    const int threads = team_.size();
    return fmt::format("CPU, {}, {} thread{}", name_of(simd_), threads, threads == 1 ? "" : "s");
  }
  [[nodiscard]] bool provides(Stage /*stage*/) const override { return true; }

  Product<Digits> unpack(const Product<Pages>& pages, const Conditions& conditions) override {
    return team_.result_of([&] { return reference::unpack(pages.host(), conditions.settings); });
  }
  Product<Clusters> cluster(const Product<Digits>& digits, const Conditions& conditions) override {
    return team_.result_of([&] { return find_clusters(digits.host(), conditions, simd_); });
  }
  Product<SectorTracks> track(const Product<Clusters>& clusters,
                              const Conditions& conditions) override {
    return team_.result_of([&] { return find_tracks(clusters.host(), conditions, simd_); });
  }
  Product<SectorOutput> write_sectors(const Product<Clusters>& clusters,
                                      const Product<SectorTracks>& tracks,
                                      const Conditions& conditions, OutputRegion* region) override {
    return team_.result_of([&] {
      return reference::write_sectors(clusters.host(), tracks.host(), conditions.settings.run,
                                      region);
    });
  }
  Product<MergedTracks> merge(const Product<Clusters>& clusters,
                              const Product<SectorTracks>& tracks,
                              const Conditions& conditions) override {
    return team_.result_of(
        [&] { return merge_tracks(clusters.host(), tracks.host(), conditions, simd_); });
  }
  Product<CompressedClusters> compress(const Product<Clusters>& clusters,
                                       const Product<MergedTracks>& tracks,
                                       const Conditions& conditions) override {
    return team_.result_of([&] {
      return reference::compress(clusters.host(), tracks.host(), conditions.settings, simd_);
    });
  }
  Product<EncodedClusters> encode(const Product<CompressedClusters>& compressed) override {
    return team_.result_of([&] { return reference::encode(compressed.host()); });
  }
  Product<CompressedClusters> decode(const Product<EncodedClusters>& encoded) override {
    return team_.result_of([&] { return reference::decode(encoded.host(), simd_); });
  }
  Product<Clusters> decompress(const Product<CompressedClusters>& compressed,
                               const Conditions& conditions) override {
    return team_.result_of([&] {
      return reference::decompress(compressed.host(), conditions.settings.decode, simd_);
    });
  }

 private:
  SimdTarget simd_;
  Team team_;
};

std::unique_ptr<Backend> create(const ProcessingSettings& processing) {
  return std::make_unique<CpuBackend>(processing);
}

}  // namespace
}  // namespace driftlock::reference

DRIFTLOCK_MODULE(.summary = "The reference: TBB and SIMD", .create = driftlock::reference::create)
