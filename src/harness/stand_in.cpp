#include "src/harness/stand_in.hpp"
#include <driftlock/core/stages.hpp>

#include <driftlock/base/errors.hpp>
#include <driftlock/harness/modules.hpp>

namespace driftlock::harness {
namespace {

Product<Clusters> checked(const Product<Clusters>& clusters) {
  validate(clusters.host());
  return clusters;
}

Product<SectorTracks> checked(const Product<SectorTracks>& tracks,
                              const Product<Clusters>& clusters) {
  validate(tracks.host(), clusters.host().size());
  return tracks;
}

Product<MergedTracks> checked(const Product<MergedTracks>& merged,
                              const Product<Clusters>& clusters) {
  const MergedTracks& tracks = merged.host();
  if (tracks == MergedTracks{}) return merged;
  validate(tracks);
  if (tracks.attachment.size() != clusters.host().size())
    throw InputError("the merged tracks do not have a claim for each cluster");
  return merged;
}

template <class Bytes>
Product<Bytes> reopened(const Product<Bytes>& product) {
  return Bytes::open(product.host().bytes());
}

class Completed final : public Backend {
 public:
  Completed(std::unique_ptr<Backend> own, std::unique_ptr<Backend> reference)
      : own_(std::move(own)), reference_(std::move(reference)) {}

  [[nodiscard]] std::string device() const override { return first().device(); }
  [[nodiscard]] bool provides(Stage /*stage*/) const override { return true; }
  void wait() override { first().wait(); }
  [[nodiscard]] std::vector<Hazard> hazards() const override { return first().hazards(); }
  [[nodiscard]] DeviceCounts counts() const override { return first().counts(); }

  Product<Digits> unpack(const Product<Pages>& pages, const Conditions& conditions) override {
    return (has(Stage::kUnpacking) ? own_ : reference_)->unpack(pages, conditions);
  }
  Product<Clusters> cluster(const Product<Digits>& digits, const Conditions& conditions) override {
    return (has(Stage::kClustering) ? own_ : reference_)->cluster(digits, conditions);
  }
  Product<SectorTracks> track(const Product<Clusters>& clusters,
                              const Conditions& conditions) override {
    if (has(Stage::kTracking)) return own_->track(clusters, conditions);
    return reference_->track(checked(clusters), conditions);
  }
  Product<SectorOutput> write_sectors(const Product<Clusters>& clusters,
                                      const Product<SectorTracks>& tracks,
                                      const Conditions& conditions, OutputRegion* region) override {
    if (has(Stage::kSectorOutput)) return own_->write_sectors(clusters, tracks, conditions, region);
    return reference_->write_sectors(checked(clusters), checked(tracks, clusters), conditions,
                                     region);
  }
  Product<MergedTracks> merge(const Product<Clusters>& clusters,
                              const Product<SectorTracks>& tracks,
                              const Conditions& conditions) override {
    if (has(Stage::kMerging)) return own_->merge(clusters, tracks, conditions);
    return reference_->merge(checked(clusters), checked(tracks, clusters), conditions);
  }
  Product<CompressedClusters> compress(const Product<Clusters>& clusters,
                                       const Product<MergedTracks>& tracks,
                                       const Conditions& conditions) override {
    if (has(Stage::kCompression)) return own_->compress(clusters, tracks, conditions);
    return reference_->compress(checked(clusters), checked(tracks, clusters), conditions);
  }
  Product<EncodedClusters> encode(const Product<CompressedClusters>& compressed) override {
    return has(Stage::kEncoding) ? own_->encode(compressed)
                                 : reference_->encode(reopened(compressed));
  }
  Product<CompressedClusters> decode(const Product<EncodedClusters>& encoded) override {
    return has(Stage::kDecoding) ? own_->decode(encoded) : reference_->decode(reopened(encoded));
  }
  Product<Clusters> decompress(const Product<CompressedClusters>& compressed,
                               const Conditions& conditions) override {
    if (has(Stage::kDecompression)) return own_->decompress(compressed, conditions);
    return reference_->decompress(reopened(compressed), conditions);
  }

 private:
  [[nodiscard]] bool has(Stage stage) const { return own_ && own_->provides(stage); }
  [[nodiscard]] Backend& first() const { return own_ ? *own_ : *reference_; }

  std::unique_ptr<Backend> own_, reference_;
};

}  // namespace

std::unique_ptr<Backend> with_stand_in(std::unique_ptr<Backend> own,
                                       std::unique_ptr<Backend> reference) {
  return std::make_unique<Completed>(std::move(own), std::move(reference));
}

std::unique_ptr<Backend> with_stand_in(std::unique_ptr<Backend> own,
                                       const ProcessingSettings& processing) {
  if (stages_of(*own).size() == stage_table().size()) return own;
  return with_stand_in(std::move(own), Module("cpu").create(processing));
}

std::vector<Stage> stages_of(const Backend& backend) {
  std::vector<Stage> stages = stages_from(Stage::kUnpacking);
  std::erase_if(stages, [&](Stage stage) { return !backend.provides(stage); });
  return stages;
}

}  // namespace driftlock::harness
