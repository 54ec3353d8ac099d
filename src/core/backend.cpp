#include <driftlock/core/backend.hpp>

#include <driftlock/base/errors.hpp>
#include <driftlock/core/frame.hpp>

#include <fmt/core.h>

namespace driftlock {
namespace {

[[noreturn]] void refuse(Stage stage) {
  throw BackendUnavailable(fmt::format("the back end has no {} stage", name_of(stage)));
}

}  // namespace

Product<Digits> Backend::unpack(const Product<Pages>&, const Conditions&) {
  refuse(Stage::kUnpacking);
}

Product<Clusters> Backend::cluster(const Product<Digits>&, const Conditions&) {
  refuse(Stage::kClustering);
}

Product<SectorTracks> Backend::track(const Product<Clusters>&, const Conditions&) {
  refuse(Stage::kTracking);
}

Product<SectorOutput> Backend::write_sectors(const Product<Clusters>&, const Product<SectorTracks>&,
                                             const Conditions&, OutputRegion*) {
  refuse(Stage::kSectorOutput);
}

Product<MergedTracks> Backend::merge(const Product<Clusters>&, const Product<SectorTracks>&,
                                     const Conditions&) {
  refuse(Stage::kMerging);
}

Product<CompressedClusters> Backend::compress(const Product<Clusters>&,
                                              const Product<MergedTracks>&, const Conditions&) {
  refuse(Stage::kCompression);
}

Product<EncodedClusters> Backend::encode(const Product<CompressedClusters>&) {
  refuse(Stage::kEncoding);
}

Product<CompressedClusters> Backend::decode(const Product<EncodedClusters>&) {
  refuse(Stage::kDecoding);
}

Product<Clusters> Backend::decompress(const Product<CompressedClusters>&, const Conditions&) {
  refuse(Stage::kDecompression);
}

void Backend::run_substage(Stage substage, Frame& frame) {
  Frame& f = frame;
  const Conditions& c = frame.conditions;
  const auto tracks = [&] { return f.tracks.value_or(MergedTracks{}); };
  switch (substage) {
    case Stage::kPeakFinder: f.peak_cells = run_peak_finder(*f.digits, c); break;
    case Stage::kClusterBuilder:
      f.clusters = run_cluster_builder(*f.digits, *f.peak_cells, c);
      break;
    case Stage::kLinkFinder: f.links = run_link_finder(*f.clusters, c); break;
    case Stage::kTrackletConstructor:
      f.tracklets = run_tracklet_constructor(*f.clusters, *f.links, c);
      break;
    case Stage::kTrackletSelector:
      f.local_tracks = run_tracklet_selector(*f.clusters, *f.tracklets, c);
      break;
    case Stage::kTrackExtrapolator:
      f.sector_tracks = run_track_extrapolator(*f.clusters, *f.local_tracks, c);
      break;
    case Stage::kClusterRejector: f.dropped = run_cluster_rejector(*f.clusters, tracks(), c); break;
    case Stage::kChainBuilder:
      f.chains = run_chain_builder(*f.clusters, tracks(), *f.dropped, c);
      break;
    case Stage::kColumnWriter:
      f.compressed = run_column_writer(*f.clusters, *f.dropped, *f.chains, c);
      break;
    default: throw InputError(fmt::format("{} is no substage", name_of(substage)));
  }
}

Product<PeakCells> Backend::run_peak_finder(const Product<Digits>&, const Conditions&) {
  refuse(Stage::kPeakFinder);
}

Product<Clusters> Backend::run_cluster_builder(const Product<Digits>&, const Product<PeakCells>&,
                                               const Conditions&) {
  refuse(Stage::kClusterBuilder);
}

Product<HitLinks> Backend::run_link_finder(const Product<Clusters>&, const Conditions&) {
  refuse(Stage::kLinkFinder);
}

Product<TrackletList> Backend::run_tracklet_constructor(const Product<Clusters>&,
                                                        const Product<HitLinks>&,
                                                        const Conditions&) {
  refuse(Stage::kTrackletConstructor);
}

Product<SectorTracks> Backend::run_tracklet_selector(const Product<Clusters>&,
                                                     const Product<TrackletList>&,
                                                     const Conditions&) {
  refuse(Stage::kTrackletSelector);
}

Product<SectorTracks> Backend::run_track_extrapolator(const Product<Clusters>&,
                                                      const Product<SectorTracks>&,
                                                      const Conditions&) {
  refuse(Stage::kTrackExtrapolator);
}

Product<DroppedClusters> Backend::run_cluster_rejector(const Product<Clusters>&,
                                                       const Product<MergedTracks>&,
                                                       const Conditions&) {
  refuse(Stage::kClusterRejector);
}

Product<ClusterChains> Backend::run_chain_builder(const Product<Clusters>&,
                                                  const Product<MergedTracks>&,
                                                  const Product<DroppedClusters>&,
                                                  const Conditions&) {
  refuse(Stage::kChainBuilder);
}

Product<CompressedClusters> Backend::run_column_writer(const Product<Clusters>&,
                                                       const Product<DroppedClusters>&,
                                                       const Product<ClusterChains>&,
                                                       const Conditions&) {
  refuse(Stage::kColumnWriter);
}

void check_clustering_input(const Digits& digits, const Conditions& conditions) {
  check_layout(digits);
  validate(conditions.calibration, conditions.detector());
  if (!conditions.settings.cluster.labels) return;
  if (!digits.labels.present()) {
    throw InputError("cluster.labels is on, but the digits have no truth labels");
  }
  check_starts("the digits' label index", digits.labels.start, digits.size(),
               digits.labels.value.size());
}

}  // namespace driftlock
