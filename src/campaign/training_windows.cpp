#include "src/campaign/training_windows.hpp"

#include <driftlock/core/settings_text.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "src/harness/loading.hpp"
#include "src/harness/qa/training_labels.hpp"
#include "src/io/table_file.hpp"
#include "src/reco/setup.hpp"
#include "src/report/report.hpp"

#include <fmt/format.h>

namespace driftlock::campaign {
namespace {

/// With these, the finder fills and keeps the windows, and needs no network.
Conditions conditions_for(const Frame& frame, const WindowsRequest& request) {
  Settings stored = frame.conditions.settings;
  stored.nn.enabled = true;
  refuse_idle_options(stored, request, {{Stage::kClustering}});
  Conditions conditions{with_options(stored, request), frame.conditions.calibration};
  if (changes_conditions(frame.conditions.settings, conditions.settings, request))
    throw InputError(
        "the truth of nn-windows needs the frame's own run and sim settings, and its detector");
  Settings& settings = conditions.settings;
  settings.nn.enabled = settings.nn.classical_estimate = settings.processing.trace_windows = true;
  settings.nn.classify = settings.cluster.labels = false;
  return conditions;
}

/// Those that decide what a window holds, which a trained model records.
std::string window_settings(const Settings& settings) {
  std::vector<std::string> items;
  for (const SettingDescription& setting : describe(settings)) {
    if (setting.key.starts_with("nn.half") || setting.key == "nn.indexData" ||
        setting.key == "nn.boundary" || setting.key == "nn.shareFirst" ||
        (setting.group == "detector" && !is_alice(settings.detector))) {
      items.push_back(setting.key + "=" + setting.value);
    }
  }
  return fmt::format("{}", fmt::join(items, ";"));
}

/// Takes every n-th peak of a frame, with its truth.
class Sampler {
 public:
  Sampler(const Frame& frame, int every)
      : sim_(frame.conditions.settings.sim),
        signals_of_(simulator::signals_of(frame)),
        labeller_(frame.truth->host(), frame.conditions.detector()),
        every_(every) {}

  void write_sector(std::uint32_t sector, const nn::Peaks& all, io::TableFile& file) {
    const std::vector<std::vector<Signal>> signals = signals_of_(sector);
    const std::size_t width = all.width_of(all.windows);
    for (std::uint32_t row = sector * kRows; row < (sector + 1) * kRows; ++row) {
      const auto own =
          ConstSpan<nn::Peak>(all.records).slice(all.row_start[row], all.row_start[row + 1]);
      const std::vector<harness::PeakTruth> truths =
          labeller_.label(row, own, signals[row % kRows]);
      nn::Peaks some;
      std::vector<harness::PeakTruth> some_truths;
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (seen_++ % every_ != 0) continue;
        some.records.push_back(own[i]);
        some_truths.push_back(truths[i]);
        const float* window = &all.windows[(all.row_start[row] + i) * width];
        some.windows.insert(some.windows.end(), window, window + width);
      }
      if (some.size() == 0) continue;
      std::fill(some.row_start.begin() + row + 1, some.row_start.end(), some.size());
      file.append(harness::training_table(some, some_truths, sim_));
    }
  }

  [[nodiscard]] std::size_t seen() const { return seen_; }

 private:
  SimSettings sim_;
  simulator::SignalSource signals_of_;
  harness::PeakLabeller labeller_;
  std::size_t every_, seen_ = 0;
};

}  // namespace

void export_windows(const WindowsRequest& request, const std::string& output,
                    report::Listener listener) {
  const report::Report report("export", std::move(listener));
  if (request.every.value_or(1) < 1) throw InputError("--every must be at least 1");
  const Frame frame =
      io::open_frame(request.input, {.digit_labels = false, .reconstruction = false});
  const Conditions conditions = conditions_for(frame, request);
  const auto reference = harness::on_backend(harness::kReference, [&] {
    return harness::load_backend(harness::kReference).create(conditions.settings.processing);
  });
  io::TableFile file(output, window_settings(conditions.settings));
  Sampler sampler =
      in_context(request.input, [&] { return Sampler(frame, request.every.value_or(1)); });
  for_each_sector(*frame.digits, report.progress_of("filling windows"),
                  [&](std::uint32_t sector, Digits digits) {
                    if (digits.size() == 0) return;
                    const Product<Clusters> clusters = in_context(request.input, [&] {
                      return reference->cluster(std::move(digits), conditions);
                    });
                    sampler.write_sector(sector, *clusters.host().peaks, file);
                  });
  if (sampler.seen() == 0) throw InputError(request.input + " has no peak");
  file.commit();
}

}  // namespace driftlock::campaign
