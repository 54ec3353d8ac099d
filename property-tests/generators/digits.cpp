#include <driftlock/core/fragments.hpp>
#include <driftlock/properties/draw.hpp>
#include "property-tests/generators/strip.hpp"

#include <map>

namespace driftlock::gen {
namespace {

constexpr int kPatchPads = 7;
constexpr int kPatchBins = 26;

Settings draw_settings(const DetectorSettings& detector) {
  Settings settings{.detector = detector};
  settings.run.last_time_bin = one_of({899, 100, kTriggered, 8000, kMaxLastTimeBin});
  ClusterSettings& s = settings.cluster;
  s.fragment_length = one_of({4000, 24, 32, 64, 512});
  s.labels = chance(50);
  sometimes(s.peak_cut, {0, 1, 10});
  sometimes(s.total_cut, {0, 20});
  sometimes(s.single_time_cut, {5, 20});
  sometimes(s.single_pad_cut, {5, 20});
  sometimes(s.bridge_threshold, {1, 4, 20});
  sometimes(s.valley_depth, {0, 1, 4});
  sometimes(s.valley_fraction, {0, 51, 255});
  sometimes(s.split_minimum, {0, 2, 3});
  sometimes(s.wide_edge, {false});
  sometimes(s.time_shift, {1.5F, -0.3F, 8, -100000});
  sometimes(s.noisy_check, {false});
  sometimes(s.noisy_occupancy, {0, 2, 250});
  sometimes(s.noisy_exemption, {0, 20, 100});
  sometimes(s.o2_noisy_pads, {is_alice(detector)});
  s.noisy_run = one_of({200, 0, 3, 5, 1});
  s.noisy_first_fragment_only = !chance(50);
  s.o2_labels = chance(30);
  return settings;
}

/// Uniform charges would almost never tell > from >=.
float draw_charge(const ClusterSettings& s) {
  const int level =
      one_of({20, 20, 10, 30, 100, s.peak_cut + 1, s.bridge_threshold, 20 - s.valley_depth, 1});
  const float near = static_cast<float>(level) + one_of({0.0F, 0.0F, 0.0625F, -0.0625F, 0.03F});
  if (chance(6)) return one_of({0.0F, -0.0F, 1e-40F, 1023.0F, 1024.0F, 5000.0F, 3e38F});
  return chance(20) ? static_cast<float>(between(0, 800)) / 16 : std::max(near, 0.0F);
}

/// The corner of a patch: at the ends of a row, of the frame or of a fragment, or anywhere.
Digit draw_corner(const Fragments& fragments, int rows, const Detector& detector) {
  const int last_row = static_cast<int>(detector.rows) - rows;
  const auto across_a_border = [&] {
    const auto first_of_chamber = static_cast<int>(detector.chamber_start[between(1, 2)]);
    return std::clamp(first_of_chamber - between(1, rows - 1), 0, last_row);
  };
  // Several rows are also laid across the borders of chambers.
  const std::uint32_t row =
      rows > 1 && chance(40) ? across_a_border() : one_of({0, 2, last_row, between(0, last_row)});
  const int last_pad = std::max(static_cast<int>(detector.row[row].pads) - kPatchPads, 0);
  const int last_bin = std::max(static_cast<int>(fragments.time_limit()) - kPatchBins, 0);
  const auto border =
      static_cast<int>(fragments.owned_end(between(0, static_cast<int>(fragments.count()) - 1)));
  const int bin = one_of({0, last_bin, border - between(0, kPatchBins),
                          256 - between(0, kPatchBins), between(0, last_bin)});
  return {one_of({0U, detector.sectors_per_side - 1, detector.sectors_per_side,
                  detector.sectors() - 1}),
          row, static_cast<std::uint32_t>(one_of({0, last_pad, between(0, last_pad)})),
          static_cast<std::uint32_t>(std::clamp(bin, 0, last_bin)), 0};
}

struct Sample {
  Digit digit;
  std::vector<std::uint32_t> labels;
};

std::vector<Sample> draw_patch(const Fragments& fragments, const ClusterSettings& settings,
                               int rows, const Detector& detector) {
  const Digit corner = draw_corner(fragments, rows, detector);
  const int bins = std::min(one_of({8, kPatchBins}), static_cast<int>(fragments.time_limit()));
  return list_of(150, [=] {
    Sample sample{corner, list_of(3, [] { return static_cast<std::uint32_t>(between(0, 9)); })};
    sample.digit.pad += between(0, kPatchPads - 1);
    sample.digit.time_bin += between(0, bins - 1);
    sample.digit.charge_adc = draw_charge(settings);
    if (rows > 1) sample.digit.row += between(0, rows - 1);
    sample.digit.pad = std::min(sample.digit.pad, detector.row[sample.digit.row].pads - 1);
    return sample;
  });
}

Frame draw_frame(int rows, const DetectorSettings& described) {
  const Detector detector(described);
  Frame frame{{draw_settings(described)}};
  const Settings& settings = frame.conditions.settings;
  const Fragments fragments(settings.run, settings.cluster);
  const auto patches = list_of(5, [fragments, s = settings.cluster, rows, detector] {
    return draw_patch(fragments, s, rows, detector);
  });

  std::map<std::array<std::uint32_t, 4>, Sample> by_cell;
  for (const std::vector<Sample>& patch : patches) {
    for (const Sample& s : patch)
      by_cell[{s.digit.sector, s.digit.row, s.digit.time_bin, s.digit.pad}] = s;
  }
  // A whole number of the smallest blocks, or one digit fewer or more.
  if (chance(20)) {
    // It is drawn for any size, since shrinking stalls if dropping a digit shifts the later draws.
    const int excess = between(-1, 1), size = static_cast<int>(by_cell.size());
    if (size >= 64)
      by_cell.erase(std::next(by_cell.begin(), std::min(size / 64 * 64 + excess, size)),
                    by_cell.end());
  }
  const std::array gains{1.0F, 0.5F, 1.1F, 0.4F, 3.0F, 0.0F, 0.87F};
  const int gain_pattern = chance(30) ? between(1, 6) : 0;
  std::vector<Digit> list;
  Lists labels = Lists::none();
  for (const auto& [cell, sample] : by_cell) {
    const Digit& digit = list.emplace_back(sample.digit);
    labels.push_back(sample.labels);
    if (gain_pattern == 0) continue;
    const std::uint32_t pad = pad_index(digit.sector, detector.row[digit.row], digit.pad);
    frame.conditions.calibration.set_gain(
        pad, gains.at(std::size_t{pad} * gain_pattern % gains.size()), detector);
  }
  Digits digits = sort_digits(list);
  digits.labels = labels;
  frame.digits = std::move(digits);
  return frame;
}

/// On one pad, rows hold just about the digits that make it noisy, if 300 or fewer do.
Frame draw_strip_frame() {
  Frame frame{{draw_settings({})}};
  const Settings& settings = frame.conditions.settings;
  const Fragments fragments(settings.run, settings.cluster);
  Strip strip{.first_row = one_of({0U, kRows - 2, kRows - 1, kGlobalRows - 3}),
              .first_pad = one_of({0U, 0U, 30U}),
              .first_bin = one_of({0U, 0U, fragments.owned_end(0) - 3}),
              .pads = one_of({1U, 1U, 3U, 7U, kMaxPadsPerRow}),
              .filled_percent = one_of({100, 100, 90, 40}),
              .restarts = chance(40),
              .seed = between(1, 1000000)};
  const int noisy =
      one_of({settings.cluster.noisy_run,
              settings.cluster.noisy_occupancy * static_cast<int>(fragments.owned_end(0)) / 1000});
  strip.row_digits = list_of(strip.pads == 1 ? 8 : 24, [pads = strip.pads, noisy] {
    return pads == 1 ? std::min(noisy, 300) + between(-1, 1)
                     : between(0, one_of({12, 12, 100, 1200}));
  });
  frame.digits = digits_of(strip, fragments.time_limit());
  return frame;
}

}  // namespace

rc::Gen<Frame> strip_frame() { return rc::gen::exec(draw_strip_frame); }

rc::Gen<Frame> digit_frame(int rows, const DetectorSettings& detector) {
  return rc::gen::exec([rows, detector] { return draw_frame(rows, detector); });
}

}  // namespace driftlock::gen
