#pragma once

#include <driftlock/base/device_counts.hpp>
#include <driftlock/base/hazard.hpp>
#include <driftlock/core/calibration.hpp>
#include <driftlock/core/codec.hpp>
#include <driftlock/core/digits.hpp>
#include <driftlock/core/encoded.hpp>
#include <driftlock/core/merged_tracks.hpp>
#include <driftlock/core/nn/network.hpp>
#include <driftlock/core/pages.hpp>
#include <driftlock/core/product.hpp>
#include <driftlock/core/provenance.hpp>
#include <driftlock/core/sector_output.hpp>
#include <driftlock/core/settings.hpp>

#include <string_view>

namespace driftlock {

struct Frame;

/// The stages, each after its substages if it has any. core/stages.hpp tells what each needs and
/// gives.
enum class Stage {
  kUnpacking,
  kPeakFinder,
  kClusterBuilder,
  kClustering,
  kLinkFinder,
  kTrackletConstructor,
  kTrackletSelector,
  kTrackExtrapolator,
  kTracking,
  kSectorOutput,
  kMerging,
  kClusterRejector,
  kChainBuilder,
  kColumnWriter,
  kCompression,
  kEncoding,
  kDecoding,
  kDecompression
};

std::string_view name_of(Stage stage);

/// Everything but the data that a stage's result depends on. The settings are valid and
/// `run.lastTimeBin` is resolved.
struct Conditions {
  Settings settings;
  Calibration calibration;
  nn::Models models;  ///< For `nn.enabled`.
  Provenance provenance;

  [[nodiscard]] Detector detector() const { return Detector(settings.detector); }
};

/// A possibly partial set of stages on one device. One thread uses it at a time. A stage that it
/// does not provide throws BackendUnavailable, and one that leaves out a feature throws Declined.
class Backend {
 public:
  virtual ~Backend() = default;

  /// What runs the stages, for reports: a processor's instruction set or a card's name.
  [[nodiscard]] virtual std::string device() const = 0;
  /// Whether it has this whole stage. It is never asked about a substage.
  [[nodiscard]] virtual bool provides(Stage /*stage*/) const { return false; }
  /// The substages that it has of stages that it does not provide. The reference does the rest of
  /// those stages.
  [[nodiscard]] virtual std::vector<Stage> own_substages() const { return {}; }
  /// Whether it follows `conditions.detector()`. If not, it is given only frames of ALICE's.
  [[nodiscard]] virtual bool takes_any_detector() const { return false; }
  /// A back end that compresses into bytes of its own returns its codec, which it owns.
  [[nodiscard]] virtual Codec* own_codec() { return nullptr; }
  /// Returns when the device has finished all stages called so far.
  virtual void wait() {}
  /// What a checked module has found in the work that its device has done so far.
  [[nodiscard]] virtual std::vector<Hazard> hazards() const { return {}; }
  /// What its device has done so far. A back end without one leaves this empty.
  [[nodiscard]] virtual DeviceCounts counts() const { return {}; }

  /// Throws InputError for the first page that is corrupt. `run.lastTimeBin` may be automatic.
  virtual Product<Digits> unpack(const Product<Pages>& pages, const Conditions& conditions);
  /// Throws InputError for the first digit that is out of order, duplicated or out of range.
  virtual Product<Clusters> cluster(const Product<Digits>& digits, const Conditions& conditions);
  virtual Product<SectorTracks> track(const Product<Clusters>& clusters,
                                      const Conditions& conditions);
  /// With a `region`, the buffers are carved from it and written before the call returns.
  virtual Product<SectorOutput> write_sectors(const Product<Clusters>& clusters,
                                              const Product<SectorTracks>& tracks,
                                              const Conditions& conditions, OutputRegion* region);
  virtual Product<MergedTracks> merge(const Product<Clusters>& clusters,
                                      const Product<SectorTracks>& tracks,
                                      const Conditions& conditions);
  /// `tracks` are of these clusters, or else empty altogether: then nothing is attached or dropped.
  virtual Product<CompressedClusters> compress(const Product<Clusters>& clusters,
                                               const Product<MergedTracks>& tracks,
                                               const Conditions& conditions);
  /// The entropy coder. Decoding throws InputError for the first chunk that is corrupt.
  virtual Product<EncodedClusters> encode(const Product<CompressedClusters>& compressed);
  virtual Product<CompressedClusters> decode(const Product<EncodedClusters>& encoded);
  virtual Product<Clusters> decompress(const Product<CompressedClusters>& compressed,
                                       const Conditions& conditions);

  /// Calls the substage's function below on the frame's products, and puts the result into the
  /// frame. Only a back end that hands its work on to another needs to override it.
  virtual void run_substage(Stage substage, Frame& frame);

 protected:
  // The substages, which docs/steps.md defines.

  virtual Product<PeakCells> run_peak_finder(const Product<Digits>& digits,
                                             const Conditions& conditions);
  virtual Product<Clusters> run_cluster_builder(const Product<Digits>& digits,
                                                const Product<PeakCells>& peaks,
                                                const Conditions& conditions);

  virtual Product<HitLinks> run_link_finder(const Product<Clusters>& clusters,
                                            const Conditions& conditions);
  virtual Product<TrackletList> run_tracklet_constructor(const Product<Clusters>& clusters,
                                                         const Product<HitLinks>& links,
                                                         const Conditions& conditions);
  /// Gives the local tracks.
  virtual Product<SectorTracks> run_tracklet_selector(const Product<Clusters>& clusters,
                                                      const Product<TrackletList>& tracklets,
                                                      const Conditions& conditions);
  virtual Product<SectorTracks> run_track_extrapolator(const Product<Clusters>& clusters,
                                                       const Product<SectorTracks>& local_tracks,
                                                       const Conditions& conditions);

  /// Here and in the chain builder, `tracks` are as in `compress`.
  virtual Product<DroppedClusters> run_cluster_rejector(const Product<Clusters>& clusters,
                                                        const Product<MergedTracks>& tracks,
                                                        const Conditions& conditions);
  virtual Product<ClusterChains> run_chain_builder(const Product<Clusters>& clusters,
                                                   const Product<MergedTracks>& tracks,
                                                   const Product<DroppedClusters>& dropped,
                                                   const Conditions& conditions);
  virtual Product<CompressedClusters> run_column_writer(const Product<Clusters>& clusters,
                                                        const Product<DroppedClusters>& dropped,
                                                        const Product<ClusterChains>& chains,
                                                        const Conditions& conditions);
};

/// Throws InputError unless the clustering stage can look at these digits one by one.
void check_clustering_input(const Digits& digits, const Conditions& conditions);

/// Changes whenever a module built against older headers would misread this interface.
inline constexpr std::uint32_t kModuleInterfaceVersion = 13;

/// What a back end's shared library offers. See DRIFTLOCK_MODULE.
struct ModuleDescription {
  std::uint32_t interface_version = kModuleInterfaceVersion;
  std::uint32_t settings_bytes = sizeof(Settings);
  const char* summary = "";
  /// Whether its device is run by the CPU. The schedule is then a setting, which `verify` varies.
  bool emulated = false;
  /// Whether an emulated device has only the warp width that its code was compiled for.
  bool fixed_warp_size = false;
  /// Whether it looks for hazards. NAME.checked.so is the checked twin of NAME.so.
  bool checked = false;
  /// Throws BackendUnavailable, with the reason, if the back end cannot run here.
  std::unique_ptr<Backend> (*create)(const ProcessingSettings& processing) = nullptr;
  /// Where DRIFTLOCK_MODULE stands. A finding that has no line of its own is put there.
  const char* source_file = "";
  int source_line = 0;
};

constexpr ModuleDescription declared_at(const char* file, int line, ModuleDescription module) {
  module.source_file = file;
  module.source_line = line;
  return module;
}

using BackendFactory = std::function<std::unique_ptr<Backend>()>;

inline constexpr const char* kModuleEntryPoint = "driftlock_module";

}  // namespace driftlock

/// Makes a shared library a back end: DRIFTLOCK_MODULE(.summary = "...", .create = make_backend).
#define DRIFTLOCK_MODULE(...)                                                             \
  extern "C" __attribute__((visibility("default"))) const ::driftlock::ModuleDescription* \
  driftlock_module() {                                                                    \
    static const ::driftlock::ModuleDescription description =                             \
        ::driftlock::declared_at(__FILE__, __LINE__, {__VA_ARGS__});                      \
    return &description;                                                                  \
  }
