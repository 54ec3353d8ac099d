// A back end with algorithms of its own, which DRIFTLOCK_TEST_MISBEHAVIOUR can spoil. Its tracker
// gives the reference's tracks without their last clusters, and its codec stores clusters as they
// lie in memory.

#include <driftlock/harness/modules.hpp>

#include <cstring>
#include <utility>

namespace driftlock {
namespace {

bool misbehaves(std::string_view how) {
  const char* const given = std::getenv("DRIFTLOCK_TEST_MISBEHAVIOUR");
  return given != nullptr && given == how;
}

/// What a codec must not rely on.
std::vector<RowCluster> remembered;

class Foreign final : public Backend, public Codec {
 public:
  [[nodiscard]] std::string device() const override { return "foreign"; }
  [[nodiscard]] bool provides(Stage stage) const override { return stage == Stage::kTracking; }
  [[nodiscard]] Codec* own_codec() override { return this; }

  Product<SectorTracks> track(const Product<Clusters>& clusters,
                              const Conditions& conditions) override {
    const Product<SectorTracks> found = reference_->track(clusters, conditions);
    SectorTracks own{found.host().sector_start, found.host().records};
    const bool is_odd = conditions.settings.processing.schedule_seed % 2 == 1;
    for (std::uint32_t track = 0; track < own.size(); ++track) {
      const ConstSpan<ClusterId> ids = found.host().clusters[track];
      own.clusters.push_back(ids.slice(0, ids.size() - 1));
      if (misbehaves("schedule") && is_odd) own.records[track].state.chi2 += 1;
    }
    return own;
  }

  std::vector<std::byte> pack_clusters(const Clusters& clusters, const MergedTracks& /*tracks*/,
                                       const Conditions& /*conditions*/) override {
    std::vector<RowCluster> list;
    list.reserve(clusters.size());
    for (ClusterId id = 0; id < clusters.size(); ++id)
      list.push_back({clusters.records[id], group_of(clusters.row_start, id)});
    if (misbehaves("remember")) remembered = std::exchange(list, {});
    const auto* const bytes = reinterpret_cast<const std::byte*>(list.data());
    return {bytes, bytes + list.size() * sizeof(RowCluster)};
  }

  std::vector<RowCluster> unpack_clusters(const std::vector<std::byte>& bytes,
                                          const Conditions& /*conditions*/) override {
    if (bytes.empty()) return remembered;
    std::vector<RowCluster> list(bytes.size() / sizeof(RowCluster));
    std::memcpy(list.data(), bytes.data(), bytes.size());
    return {list.rbegin(), list.rend()};
  }

 private:
  std::unique_ptr<Backend> reference_ = harness::Module("cpu").create();
};

std::unique_ptr<Backend> create(const ProcessingSettings& /*processing*/) {
  return std::make_unique<Foreign>();
}

}  // namespace
}  // namespace driftlock

DRIFTLOCK_MODULE(.summary = "A back end with algorithms of its own", .create = driftlock::create)
