#include "src/verify/shrink.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>

namespace driftlock::verify {
namespace {

/// Positions of records in the original frame.
using Selection = std::vector<std::uint32_t>;

/// Fills what digits and clusters have in common. `kept` ascends.
template <class Records>
Records select_rows(const Records& all, const Selection& kept) {
  Records some;
  for (std::size_t row = 0; row < all.row_start.size(); ++row) {
    some.row_start[row] =
        std::lower_bound(kept.begin(), kept.end(), all.row_start[row]) - kept.begin();
  }
  if (!all.labels.present()) return some;
  some.labels = Lists::none();
  for (const std::uint32_t i : kept) some.labels.push_back(all.labels[i]);
  return some;
}

Frame select(const Frame& frame, Selection kept) {
  std::sort(kept.begin(), kept.end());
  Frame smaller{frame.conditions};
  if (frame.digits) {
    const Digits& all = frame.digits->host();
    Digits digits = select_rows(all, kept);
    for (const std::uint32_t i : kept) {
      digits.cell.push_back(all.cell[i]);
      digits.charge_adc.push_back(all.charge_adc[i]);
    }
    smaller.digits = std::move(digits);
  } else {
    const Clusters& all = frame.clusters->host();
    Clusters clusters = select_rows(all, kept);
    for (const std::uint32_t i : kept) clusters.records.push_back(all.records[i]);
    smaller.clusters = std::move(clusters);
  }
  return smaller;
}

/// In the frame's own order a cluster's digits lie close together, and in this one a track's do.
void sort_by_sector_and_time(const Frame& frame, Selection& kept) {
  const auto key = [&](std::uint32_t i) {
    const auto& row_start =
        frame.digits ? frame.digits->host().row_start : frame.clusters->host().row_start;
    return std::tuple(group_of(row_start, i) / kRows,
                      frame.digits ? time_bin_of(frame.digits->host().cell[i])
                                   : frame.clusters->host().records[i].time_packed(),
                      i);
  };
  std::vector<decltype(key(0))> keys(kept.size());
  std::transform(kept.begin(), kept.end(), keys.begin(), key);
  std::sort(keys.begin(), keys.end());
  std::transform(keys.begin(), keys.end(), kept.begin(),
                 [](const auto& each) { return std::get<2>(each); });
}

class Shrinker {
 public:
  Shrinker(const Frame& frame, const std::function<bool(const Frame&)>& still_fails, double seconds)
      : frame_(frame), still_fails_(still_fails), seconds_(seconds), kept_(input_records(frame)) {
    std::iota(kept_.begin(), kept_.end(), 0);
  }

  Shrunk run() {
    bool minimal = false;
    for (std::size_t piece = (kept_.size() + 1) / 2; !minimal && has_time();) {
      const std::size_t before = kept_.size();
      std::sort(kept_.begin(), kept_.end());
      drop_pieces(piece);
      if (piece > 1 && kept_.size() == before) {
        sort_by_sector_and_time(frame_, kept_);
        drop_pieces(piece);
      }
      minimal = kept_.empty() || (piece == 1 && kept_.size() == before && has_time());
      piece = std::max<std::size_t>(1, (std::min(piece, kept_.size()) + 1) / 2);
    }
    return {select(frame_, kept_), trials_, minimal};
  }

 private:
  [[nodiscard]] bool has_time() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count() <
           seconds_;
  }

  /// From the end, so that what stays keeps its position, and with it its thread.
  void drop_pieces(std::size_t piece) {
    for (std::size_t end = kept_.size(); end > 0 && has_time();) {
      const std::size_t first = end - std::min(piece, end);
      Selection rest = kept_;
      rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(first),
                 rest.begin() + static_cast<std::ptrdiff_t>(end));
      if (rest.empty()) return;  // An empty frame shows nothing once the fault is mended.
      ++trials_;
      if (still_fails_(select(frame_, rest))) kept_ = std::move(rest);
      end = first;
    }
  }

  const Frame& frame_;
  const std::function<bool(const Frame&)>& still_fails_;
  double seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Selection kept_;
  std::size_t trials_ = 0;
};

}  // namespace

std::size_t input_records(const Frame& frame) {
  return frame.digits ? frame.digits->host().size() : frame.clusters->host().size();
}

Shrunk shrink(const Frame& frame, const std::function<bool(const Frame&)>& still_fails,
              double seconds) {
  return Shrinker(frame, still_fails, seconds).run();
}

}  // namespace driftlock::verify
