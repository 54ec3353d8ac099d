// The reference, but deaf to what DRIFTLOCK_TEST_IGNORED names. That is one of the maps `gains`,
// `dead` and `distortion`, or `pages-N` for a version of raw pages, or else settings as --set takes
// them, which it then has whatever it is told.

#include <driftlock/core/settings_text.hpp>
#include <driftlock/harness/modules.hpp>

namespace driftlock {
namespace {

class Ignoring final : public Backend {
 public:
  explicit Ignoring(const ProcessingSettings& processing)
      : reference_(harness::Module("cpu").create(processing)) {
    if (const char* const given = std::getenv("DRIFTLOCK_TEST_IGNORED")) ignored_ = given;
  }

  [[nodiscard]] std::string device() const override { return "ignoring " + ignored_; }
  [[nodiscard]] bool provides(Stage /*stage*/) const override { return true; }
  [[nodiscard]] bool takes_any_detector() const override { return true; }

  Product<Digits> unpack(const Product<Pages>& pages, const Conditions& c) override {
    if (ignored_ == "pages-" + std::to_string(pages.host().version())) return Digits{};
    return reference_->unpack(pages, heard(c));
  }
  Product<Clusters> cluster(const Product<Digits>& digits, const Conditions& c) override {
    return reference_->cluster(digits, heard(c));
  }
  Product<SectorTracks> track(const Product<Clusters>& clusters, const Conditions& c) override {
    return reference_->track(clusters, heard(c));
  }
  Product<SectorOutput> write_sectors(const Product<Clusters>& clusters,
                                      const Product<SectorTracks>& tracks, const Conditions& c,
                                      OutputRegion* region) override {
    return reference_->write_sectors(clusters, tracks, heard(c), region);
  }
  Product<MergedTracks> merge(const Product<Clusters>& clusters,
                              const Product<SectorTracks>& tracks, const Conditions& c) override {
    return reference_->merge(clusters, tracks, heard(c));
  }
  Product<CompressedClusters> compress(const Product<Clusters>& clusters,
                                       const Product<MergedTracks>& tracks,
                                       const Conditions& c) override {
    return reference_->compress(clusters, tracks, heard(c));
  }
  Product<EncodedClusters> encode(const Product<CompressedClusters>& compressed) override {
    return reference_->encode(compressed);
  }
  Product<CompressedClusters> decode(const Product<EncodedClusters>& encoded) override {
    return reference_->decode(encoded);
  }
  Product<Clusters> decompress(const Product<CompressedClusters>& compressed,
                               const Conditions& c) override {
    return reference_->decompress(compressed, heard(c));
  }

 private:
  [[nodiscard]] Conditions heard(Conditions conditions) const {
    if (ignored_ == "gains") conditions.calibration.gain_code.clear();
    if (ignored_ == "dead") conditions.calibration.dead.clear();
    if (ignored_ == "distortion") conditions.calibration.distortion.clear();
    if (ignored_.find('=') != std::string::npos) apply_overrides(conditions.settings, ignored_);
    validate(conditions.calibration, conditions.detector());  // The maps may not fit any more.
    return conditions;
  }

  std::unique_ptr<Backend> reference_;
  std::string ignored_;
};

std::unique_ptr<Backend> create(const ProcessingSettings& processing) {
  return std::make_unique<Ignoring>(processing);
}

}  // namespace
}  // namespace driftlock

DRIFTLOCK_MODULE(.summary = "A back end that ignores something", .create = driftlock::create)
