#include <driftlock/gpu/runtime/device_backend.hpp>

namespace driftlock::gpu {

/// Runs each call of a back end with its device selected, so that the back end may use the vendor's
/// runtime directly, and the caller's own choice of device is left as it was.
class SelectingBackend final : public Backend, private Codec {
 public:
  explicit SelectingBackend(std::unique_ptr<DeviceBackend> inner)
      : stream_(inner->stream_), inner_(std::move(inner)) {
    inner_->while_constructed_.reset();
  }
  ~SelectingBackend() override {
    const Driver::Selection selection(*stream_);
    inner_.reset();
  }
  SelectingBackend(const SelectingBackend&) = delete;
  SelectingBackend& operator=(const SelectingBackend&) = delete;

  [[nodiscard]] std::string device() const override { return inner_->device(); }
  [[nodiscard]] bool provides(Stage stage) const override { return inner_->provides(stage); }
  [[nodiscard]] std::vector<Stage> own_substages() const override {
    return inner_->own_substages();
  }
  [[nodiscard]] bool takes_any_detector() const override { return inner_->takes_any_detector(); }
  [[nodiscard]] Codec* own_codec() override {
    return inner_->own_codec() != nullptr ? this : nullptr;
  }
  [[nodiscard]] std::vector<Hazard> hazards() const override { return inner_->hazards(); }
  [[nodiscard]] DeviceCounts counts() const override { return inner_->counts(); }
  void wait() override {
    const Driver::Selection selection(*stream_);
    inner_->wait();
  }

  Product<Digits> unpack(const Product<Pages>& pages, const Conditions& conditions) override {
    return run_on(*stream_, [&] { return inner_->unpack(pages, conditions); });
  }
  Product<Clusters> cluster(const Product<Digits>& digits, const Conditions& conditions) override {
    return run_on(*stream_, [&] { return inner_->cluster(digits, conditions); });
  }
  Product<SectorTracks> track(const Product<Clusters>& clusters,
                              const Conditions& conditions) override {
    return run_on(*stream_, [&] { return inner_->track(clusters, conditions); });
  }
  Product<SectorOutput> write_sectors(const Product<Clusters>& clusters,
                                      const Product<SectorTracks>& tracks,
                                      const Conditions& conditions, OutputRegion* region) override {
    return run_on(*stream_,
                  [&] { return inner_->write_sectors(clusters, tracks, conditions, region); });
  }
  Product<MergedTracks> merge(const Product<Clusters>& clusters,
                              const Product<SectorTracks>& tracks,
                              const Conditions& conditions) override {
    return run_on(*stream_, [&] { return inner_->merge(clusters, tracks, conditions); });
  }
  Product<CompressedClusters> compress(const Product<Clusters>& clusters,
                                       const Product<MergedTracks>& tracks,
                                       const Conditions& conditions) override {
    return run_on(*stream_, [&] { return inner_->compress(clusters, tracks, conditions); });
  }
  Product<EncodedClusters> encode(const Product<CompressedClusters>& compressed) override {
    return run_on(*stream_, [&] { return inner_->encode(compressed); });
  }
  Product<CompressedClusters> decode(const Product<EncodedClusters>& encoded) override {
    return run_on(*stream_, [&] { return inner_->decode(encoded); });
  }
  Product<Clusters> decompress(const Product<CompressedClusters>& compressed,
                               const Conditions& conditions) override {
    return run_on(*stream_, [&] { return inner_->decompress(compressed, conditions); });
  }
  void run_substage(Stage substage, Frame& frame) override {
    run_on(*stream_, [&] {
      inner_->run_substage(substage, frame);
      return true;
    });
  }

 private:
  std::vector<std::byte> pack_clusters(const Clusters& clusters, const MergedTracks& tracks,
                                       const Conditions& conditions) override {
    return run_on(*stream_,
                  [&] { return inner_->own_codec()->pack_clusters(clusters, tracks, conditions); });
  }
  std::vector<RowCluster> unpack_clusters(const std::vector<std::byte>& bytes,
                                          const Conditions& conditions) override {
    return run_on(*stream_,
                  [&] { return inner_->own_codec()->unpack_clusters(bytes, conditions); });
  }

  std::shared_ptr<Stream> stream_;
  std::unique_ptr<DeviceBackend> inner_;
};

std::unique_ptr<Backend> with_device_selected(std::unique_ptr<DeviceBackend> backend) {
  return std::make_unique<SelectingBackend>(std::move(backend));
}

}  // namespace driftlock::gpu
