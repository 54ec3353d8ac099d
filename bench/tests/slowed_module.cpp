// The reference, with a planted slowdown: tracking takes a tenth longer.

#include <driftlock/harness/modules.hpp>

#include <chrono>

namespace driftlock {
namespace {

class SlowedBackend final : public Backend {
 public:
  explicit SlowedBackend(const ProcessingSettings& processing)
      : reference_(harness::Module("cpu").create(processing)) {}

  [[nodiscard]] std::string device() const override { return reference_->device(); }
  [[nodiscard]] bool provides(Stage /*stage*/) const override { return true; }

  Product<SectorTracks> track(const Product<Clusters>& clusters, const Conditions& c) override {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    Product<SectorTracks> tracks = reference_->track(clusters, c);
    const Clock::time_point end = start + (Clock::now() - start) * 11 / 10;
    while (Clock::now() < end) {
    }
    return tracks;
  }

  Product<Digits> unpack(const Product<Pages>& pages, const Conditions& c) override {
    return reference_->unpack(pages, c);
  }
  Product<Clusters> cluster(const Product<Digits>& digits, const Conditions& c) override {
    return reference_->cluster(digits, c);
  }
  Product<SectorOutput> write_sectors(const Product<Clusters>& clusters,
                                      const Product<SectorTracks>& tracks, const Conditions& c,
                                      OutputRegion* region) override {
    return reference_->write_sectors(clusters, tracks, c, region);
  }
  Product<MergedTracks> merge(const Product<Clusters>& clusters,
                              const Product<SectorTracks>& tracks, const Conditions& c) override {
    return reference_->merge(clusters, tracks, c);
  }
  Product<CompressedClusters> compress(const Product<Clusters>& clusters,
                                       const Product<MergedTracks>& tracks,
                                       const Conditions& c) override {
    return reference_->compress(clusters, tracks, c);
  }
  Product<EncodedClusters> encode(const Product<CompressedClusters>& compressed) override {
    return reference_->encode(compressed);
  }
  Product<CompressedClusters> decode(const Product<EncodedClusters>& encoded) override {
    return reference_->decode(encoded);
  }
  Product<Clusters> decompress(const Product<CompressedClusters>& compressed,
                               const Conditions& c) override {
    return reference_->decompress(compressed, c);
  }

 private:
  std::unique_ptr<Backend> reference_;
};

std::unique_ptr<Backend> create(const ProcessingSettings& processing) {
  return std::make_unique<SlowedBackend>(processing);
}

}  // namespace
}  // namespace driftlock

DRIFTLOCK_MODULE(.summary = "The reference, with tracking 10 % slower", .create = driftlock::create)
