#include <driftlock/gpu/kernels/tracking/steps.hpp>
#include <driftlock/gpu/primitives/primitives.hpp>

namespace driftlock::gpu {
namespace {

/// Where a hit looks for partners in another row. The bounds belong to it.
struct LinkWindow {
  __device__ LinkWindow(Position hit, float x, float other_x, const LinkSettings& settings)
      : dx(other_x - x) {
    const float scale = other_x / x;
    const float z = settings.slope > 0 ? hit.z : hit.z * scale;
    const float z_reach =
        settings.slope > 0 ? settings.slope * formulas::absolute(dx) : settings.window;
    left = hit.y * scale - settings.window;
    right = hit.y * scale + settings.window;
    top = z + z_reach;
    bottom = z - z_reach;
  }

  __device__ bool spans(float y) const { return y >= left && y <= right; }

  float dx, left, right, top, bottom;
};

__global__ void link_hits(HitsView hits, LinkSettings settings, Span<ClusterId> up,
                          Span<ClusterId> down) {
  const std::size_t id = global_thread_index();
  if (id >= up.size()) return;
  const std::uint32_t row = hits.global_row[id];
  ClusterId best_up = kNoIndex;
  ClusterId best_down = kNoIndex;
  if (row % kRows >= kLinkRows && row % kRows < kRows - kLinkRows) {
    const Position hit = hits.position[id];
    const float x = hits.rows[row].geometry.x_cm;
    const RowDescriptor upper_row = hits.rows[row + kLinkRows];
    const RowDescriptor lower_row = hits.rows[row - kLinkRows];
    const LinkWindow upper(hit, x, upper_row.geometry.x_cm, settings);
    const LinkWindow lower(hit, x, lower_row.geometry.x_cm, settings);
    float least = kMaxKink * (upper.dx * upper.dx + lower.dx * lower.dx);
    // Both scans ascend, so the first pair of least cost has the lowest ids.
    hits.for_each_between(upper_row, upper.top, upper.bottom, [&](ClusterId above, Position a) {
      if (!upper.spans(a.y)) return;
      hits.for_each_between(lower_row, lower.top, lower.bottom, [&](ClusterId below, Position b) {
        if (!lower.spans(b.y)) return;
        const float cost = formulas::kink(Position{a.y - hit.y, a.z - hit.z},
                                          Position{b.y - hit.y, b.z - hit.z}, upper.dx, lower.dx);
        if (cost >= least) return;
        least = cost;
        best_up = above;
        best_down = below;
      });
    });
  }
  up[id] = best_up;
  down[id] = best_down;
}

__device__ ClusterId if_mutual(ClusterId id, ConstSpan<ClusterId> there,
                               ConstSpan<ClusterId> back) {
  return there[id] != kNoIndex && back[there[id]] == id ? there[id] : kNoIndex;
}

/// Keeps mutual links, and flags the hits that head a chain of at least three.
__global__ void clean_links(ConstSpan<ClusterId> raw_up, ConstSpan<ClusterId> raw_down,
                            Span<ClusterId> up, Span<ClusterId> down, Span<std::uint8_t> is_start) {
  const std::size_t id = global_thread_index();
  if (id >= up.size()) return;
  const ClusterId above = if_mutual(id, raw_up, raw_down);
  const ClusterId below = if_mutual(id, raw_down, raw_up);
  up[id] = above;
  down[id] = below;
  const bool heads_chain =
      below == kNoIndex && above != kNoIndex && if_mutual(above, raw_up, raw_down) != kNoIndex;
  is_start[id] = heads_chain ? 1 : 0;
}

}  // namespace

Links find_links(Stream& stream, const HitsView& hits, const LinkSettings& settings) {
  const std::size_t count = hits.position.size();
  DeviceArray<ClusterId> raw_up(stream, count, "raw up links");
  DeviceArray<ClusterId> raw_down(stream, count, "raw down links");
  launch(link_hits, one_thread_per(count), stream, hits, settings, raw_up, raw_down);

  Links links{{stream, count, "up links"}, {stream, count, "down links"}};
  DeviceArray<std::uint8_t> is_start(stream, count, "is start hit");
  launch(clean_links, one_thread_per(count), stream, raw_up, raw_down, links.up, links.down,
         is_start);
  links.start_hits = indices_of_set_flags(stream, is_start);
  return links;
}

}  // namespace driftlock::gpu
