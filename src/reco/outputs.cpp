#include <driftlock/reco/outputs.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::reco {
namespace {

constexpr std::array kNames{"clusters",       "labels",     "sector tracks",      "tracks",
                            "track clusters", "attachment", "compressed clusters"};

ListsView view_of(const Lists& lists) { return {lists.start, lists.value}; }

Outputs views_of(const Frame& products) {
  Outputs out;
  if (products.clusters) {
    const Clusters& clusters = products.clusters->host();
    out = {clusters.row_start, clusters.records, view_of(clusters.labels)};
  }
  if (products.sector_output) out.sector_tracks = products.sector_output->host().bytes();
  if (products.tracks) {
    const MergedTracks& tracks = products.tracks->host();
    out.tracks = tracks.records;
    out.track_clusters = view_of(tracks.clusters);
    out.rejected_clusters = view_of(tracks.rejected);
    out.attachment = tracks.attachment;
  }
  if (products.encoded) out.compressed = products.encoded->host().bytes();
  return out;
}

template <class Visit>
void for_each_array(Outputs& o, Output output, Visit visit) {
  const auto all = [&](auto&... arrays) { (visit(arrays), ...); };
  switch (output) {
    case Output::kClusters: return all(o.row_start, o.clusters);
    case Output::kLabels: return all(o.labels.start, o.labels.value);
    case Output::kSectorTracks: return all(o.sector_tracks);
    case Output::kTracks: return all(o.tracks);
    case Output::kTrackClusters:
      return all(o.track_clusters.start, o.track_clusters.value, o.rejected_clusters.start,
                 o.rejected_clusters.value);
    case Output::kAttachment: return all(o.attachment);
    case Output::kCompressed: return all(o.compressed);
  }
}

template <class T>
std::size_t padded_bytes(ConstSpan<T> array) {
  return round_up(array.size() * sizeof(T), kOutputAlignment);
}

std::byte* place_for(Output output, const Destination& destination, std::size_t bytes) {
  std::byte* place = destination.region.data();
  if (destination.allocate) {
    place = static_cast<std::byte*>(destination.allocate(bytes));
    if (place == nullptr) throw OutputError(output, "the allocator gave no memory", bytes);
  } else if (destination.region.size() < bytes) {
    throw OutputError(output, fmt::format("the region has {} bytes", destination.region.size()),
                      bytes);
  }
  if (reinterpret_cast<std::uintptr_t>(place) % kOutputAlignment != 0)
    throw OutputError(output, "the memory is not aligned to 64 bytes", bytes);
  return place;
}

struct Placement {
  Output output;
  std::byte* place;
  std::size_t bytes;
};

/// Regions come first, so that nothing is allocated for a frame that one of them fails.
std::vector<Placement> place_all(Outputs& outputs, const Destinations& destinations) {
  std::vector<Placement> placed;
  for (const bool allocates : {false, true}) {
    for (const auto& [output, destination] : destinations) {
      std::size_t bytes = 0;
      for_each_array(outputs, output, [&](auto array) { bytes += padded_bytes(array); });
      if (bytes == 0 || static_cast<bool>(destination.allocate) != allocates) continue;
      std::byte* const place = place_for(output, destination, bytes);
      const auto overlaps = [&](const Placement& other) {
        return std::less()(place, other.place + other.bytes) &&
               std::less()(other.place, place + bytes);
      };
      if (std::ranges::any_of(placed, overlaps))
        throw OutputError(output, "the memory overlaps another output's", bytes);
      placed.push_back({output, place, bytes});
    }
  }
  return placed;
}

}  // namespace

OutputError::OutputError(Output output, const std::string& cause, std::uint64_t required_bytes)
    : CapacityError(fmt::format("the output of {} needs {} bytes, but {}",
                                kNames.at(static_cast<std::size_t>(output)), required_bytes, cause),
                    required_bytes),
      output_(output) {}

Outputs deliver(const Frame& products, const Destinations& destinations) {
  Outputs outputs = views_of(products);
  for (const Placement& each : place_all(outputs, destinations)) {
    std::byte* next = each.place;
    for_each_array(outputs, each.output, [&]<class T>(ConstSpan<T>& array) {
      std::byte* const end = std::copy_n(reinterpret_cast<const std::byte*>(array.data()),
                                         array.size() * sizeof(T), next);
      array = {reinterpret_cast<const T*>(next), array.size()};
      next += padded_bytes(array);
      std::fill(end, next, std::byte{0});
    });
  }
  return outputs;
}

}  // namespace driftlock::reco
