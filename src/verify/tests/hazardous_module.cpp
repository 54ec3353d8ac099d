// The reference, but with a hazard once any stage has run. Its results are right all the same.

#include <driftlock/harness/modules.hpp>

namespace driftlock {
namespace {

class Hazardous final : public Backend {
 public:
  [[nodiscard]] std::string device() const override { return "hazardous"; }
  [[nodiscard]] bool provides(Stage stage) const override { return reference_->provides(stage); }
  [[nodiscard]] std::vector<Hazard> hazards() const override {
    if (!has_run_) return {};
    return {{.kind = HazardKind::kRace,
             .message = "the test module has planted it",
             .sides = {{"write", "thread 0 of block 0"}, {"read", "thread 1 of block 0"}}}};
  }

  Product<Digits> unpack(const Product<Pages>& pages, const Conditions& conditions) override {
    return run().unpack(pages, conditions);
  }
  Product<Clusters> cluster(const Product<Digits>& digits, const Conditions& conditions) override {
    return run().cluster(digits, conditions);
  }
  Product<SectorTracks> track(const Product<Clusters>& clusters,
                              const Conditions& conditions) override {
    return run().track(clusters, conditions);
  }
  Product<SectorOutput> write_sectors(const Product<Clusters>& clusters,
                                      const Product<SectorTracks>& tracks,
                                      const Conditions& conditions, OutputRegion* region) override {
    return run().write_sectors(clusters, tracks, conditions, region);
  }
  Product<MergedTracks> merge(const Product<Clusters>& clusters,
                              const Product<SectorTracks>& tracks,
                              const Conditions& conditions) override {
    return run().merge(clusters, tracks, conditions);
  }
  Product<CompressedClusters> compress(const Product<Clusters>& clusters,
                                       const Product<MergedTracks>& tracks,
                                       const Conditions& conditions) override {
    return run().compress(clusters, tracks, conditions);
  }
  Product<EncodedClusters> encode(const Product<CompressedClusters>& compressed) override {
    return run().encode(compressed);
  }
  Product<CompressedClusters> decode(const Product<EncodedClusters>& encoded) override {
    return run().decode(encoded);
  }
  Product<Clusters> decompress(const Product<CompressedClusters>& compressed,
                               const Conditions& conditions) override {
    return run().decompress(compressed, conditions);
  }

 private:
  Backend& run() {
    has_run_ = true;
    return *reference_;
  }

  std::unique_ptr<Backend> reference_ = harness::Module("cpu").create();
  bool has_run_ = false;
};

std::unique_ptr<Backend> create(const ProcessingSettings& /*processing*/) {
  return std::make_unique<Hazardous>();
}

}  // namespace
}  // namespace driftlock

DRIFTLOCK_MODULE(.summary = "A back end with a hazard in every stage", .create = driftlock::create)
