#include <driftlock/gpu/backend.hpp>

#include <driftlock/gpu/kernels/stages.hpp>

namespace driftlock::gpu {
namespace {

/// A product on the device. It keeps its stream alive, so it may outlast the back end.
template <class Host, class Form>
struct OnDevice final : Resident<Host> {
  OnDevice(std::shared_ptr<Stream> owner, Form value)
      : stream(std::move(owner)), form(std::move(value)) {}

  [[nodiscard]] Host download() const override {
    stream->activate();
    return gpu::download(form);
  }

  std::shared_ptr<Stream> stream;
  Form form;
};

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(const ProcessingSettings& processing)
      : stream_(std::make_shared<Stream>(processing)),
        geometry_(*stream_, row_geometry(), "row geometry") {}

  [[nodiscard]] std::string device() const override { return stream_->device_name(); }
  [[nodiscard]] bool provides(Stage /*stage*/) const override { return true; }
  void wait() override { stream().synchronize(); }
  [[nodiscard]] std::vector<Hazard> hazards() const override { return stream_->hazards(); }

  Product<Clusters> cluster(const Product<Digits>& digits, const Conditions& conditions) override {
    return keep(find_clusters(stream(), geometry_, digits.host(), conditions));
  }

  Product<SectorTracks> track(const Product<Clusters>& clusters,
                              const Conditions& conditions) override {
    return keep(find_tracks(stream(), geometry_, *fetch(clusters), conditions));
  }

  Product<SectorOutput> write_sectors(const Product<Clusters>& clusters,
                                      const Product<SectorTracks>& tracks,
                                      const Conditions& conditions, OutputRegion* region) override {
    DeviceSectorOutput written = gpu::write_sectors(stream(), geometry_, *fetch(clusters),
                                                    *fetch(tracks), conditions.settings.run);
    if (region == nullptr) return keep(std::move(written));
    SectorOutput output(written.bytes.size(), region);
    stream().download(output.bytes().data(), written.bytes.data(), written.bytes.size());
    return output;
  }

  Product<MergedTracks> merge(const Product<Clusters>& clusters,
                              const Product<SectorTracks>& tracks,
                              const Conditions& conditions) override {
    return keep(merge_tracks(stream(), geometry_, *fetch(clusters), *fetch(tracks), conditions));
  }

  Product<CompressedClusters> compress(const Product<Clusters>& clusters,
                                       const Product<MergedTracks>& tracks,
                                       const Conditions& conditions) override {
    return keep(
        gpu::compress(stream(), geometry_, *fetch(clusters), *fetch(tracks), conditions.settings));
  }

  Product<EncodedClusters> encode(const Product<CompressedClusters>& compressed) override {
    return keep(gpu::encode(stream(), *fetch(compressed)));
  }

  Product<CompressedClusters> decode(const Product<EncodedClusters>& encoded) override {
    return keep(gpu::decode(stream(), *fetch(encoded)));
  }

  Product<Clusters> decompress(const Product<CompressedClusters>& compressed,
                               const Conditions& conditions) override {
    return keep(
        gpu::decompress(stream(), geometry_, *fetch(compressed), conditions.settings.decode));
  }

 private:
  Stream& stream() {
    stream_->activate();
    return *stream_;
  }

  template <class Form, class Host = decltype(download(std::declval<Form>()))>
  Product<Host> keep(Form form) {
    return Product<Host>(std::make_shared<OnDevice<Host, Form>>(stream_, std::move(form)));
  }

  /// The product on this device: as it is if it was made here, and else by way of the host.
  template <class Host,
            class Form = decltype(upload(std::declval<Stream&>(), std::declval<Host>()))>
  std::shared_ptr<const Form> fetch(const Product<Host>& product) {
    const auto resident = product.template resident<OnDevice<Host, Form>>();
    if (resident && resident->stream == stream_) return {resident, &resident->form};
    const Host& host = product.host();
    return std::make_shared<Form>(upload(stream(), host));
  }

  std::shared_ptr<Stream> stream_;
  DeviceArray<RowGeometry> geometry_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const ProcessingSettings& processing) {
  return std::make_unique<GpuBackend>(processing);
}

}  // namespace driftlock::gpu
