// Links, vectorised across the possible partners of one hit.

/// The hits of another row that lie in a hit's window, as offsets from it, by ascending id.
class Partners {
 public:
  Partners(const SectorHits& hits, std::uint32_t row, std::uint32_t other_row,
           const LinkSettings& settings)
      : row_(hits.rows[other_row]),
        dx_(row_geometry()[other_row].x_cm - row_geometry()[row].x_cm),
        y_scale_(row_geometry()[other_row].x_cm / row_geometry()[row].x_cm),
        z_scale_(settings.slope > 0 ? 1 : y_scale_),
        y_reach_(settings.window),
        z_reach_(settings.slope > 0 ? settings.slope * std::fabs(dx_) : settings.window),
        index_(row_.count + 2 * kLanes) {}

  HWY_INLINE void collect(float y, float z) {
    const float y_centre = y * y_scale_;
    const float z_top = z * z_scale_ + z_reach_;
    const float z_bottom = z * z_scale_ - z_reach_;
    std::uint32_t count = 0;
    std::uint32_t i = row_.scan_start(z_top);
    do {
      const Floats other_y = load(row_.y + i);
      const Floats other_z = load(row_.z + i);
      const Mask inside = other_y >= y_centre - y_reach_ && other_y <= y_centre + y_reach_ &&
                          other_z >= z_bottom && other_z <= z_top;
      count += store_chosen(hn::Iota(kInt, 0) + ints(static_cast<std::int32_t>(i)),
                            as_int_mask(inside), &index_[count]);
      i += kLanes;
    } while (row_.z[i - 1] >= z_bottom);
    count_ = count;
  }

  [[nodiscard]] float dx() const { return dx_; }
  [[nodiscard]] std::uint32_t size() const { return count_; }
  [[nodiscard]] ClusterId id(std::uint32_t k) const { return row_.first_id + index_[k]; }
  [[nodiscard]] HWY_INLINE formulas::YZ<float> offset(std::uint32_t k, float y, float z) const {
    return {row_.y[index_[k]] - y, row_.z[index_[k]] - z};
  }

 private:
  RowHits row_;
  float dx_, y_scale_, z_scale_, y_reach_, z_reach_;
  HostArray<std::int32_t> index_;
  std::uint32_t count_ = 0;
};

inline void link_row(const SectorHits& hits, std::uint32_t row, const LinkSettings& settings,
                     SectorLinks& links) {
  const RowHits& middle = hits.rows[row];
  Partners upper(hits, row, row + kLinkRows, settings);
  Partners lower(hits, row, row - kLinkRows, settings);
  const float max_cost = kMaxKink * (upper.dx() * upper.dx() + lower.dx() * lower.dx());
  for (std::uint32_t i = 0; i < middle.count; ++i) {
    const float y = middle.y[i];
    const float z = middle.z[i];
    upper.collect(y, z);
    lower.collect(y, z);
    float least = max_cost;
    ClusterId up = kNoIndex;
    ClusterId down = kNoIndex;
    for (std::uint32_t u = 0; u < upper.size(); ++u) {
      for (std::uint32_t l = 0; l < lower.size(); ++l) {
        const float cost =
            formulas::kink(upper.offset(u, y, z), lower.offset(l, y, z), upper.dx(), lower.dx());
        if (cost < least) {
          least = cost;
          up = upper.id(u);
          down = lower.id(l);
        }
      }
    }
    links.up[middle.first_id - links.first_id + i] = up;
    links.down[middle.first_id - links.first_id + i] = down;
  }
}
