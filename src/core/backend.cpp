#include <driftlock/core/backend.hpp>

#include <driftlock/base/errors.hpp>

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

void check_clustering_input(const Digits& digits, const Conditions& conditions) {
  check_layout(digits);
  validate(conditions.calibration);
  if (!conditions.settings.cluster.labels) return;
  if (!digits.labels.present()) {
    throw InputError("cluster.labels is on, but the digits have no truth labels");
  }
  check_starts("the digits' label index", digits.labels.start, digits.size(),
               digits.labels.value.size());
}

}  // namespace driftlock
