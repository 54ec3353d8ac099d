#include "src/core/knowledge.hpp"
#include <driftlock/core/stages.hpp>

#include <driftlock/base/errors.hpp>
#include "src/core/detector/row_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace driftlock {
namespace {

struct Condition {
  const char *key, *meaning, *value;
};

constexpr std::array<Condition, 3> kConditions{{{"run.bz", "the field", "KILOGAUSS"},
                                                {"run.driftPerBin", "the drift", "CM"},
                                                {"run.lastTimeBin", "the read-out mode", "BIN"}}};

constexpr std::string_view kLastTimeBinEntry = "run.lastTimeBin=";

std::string entry_for_last_time_bin(int value) {
  return fmt::format("{}{}", kLastTimeBinEntry, value);
}

bool lists(const Provenance& provenance, const std::string& entry) {
  return std::ranges::count(provenance.unknown, entry) > 0;
}

/// "a", "a and b" or "a, b and c".
std::string in_words(const std::vector<std::string>& items) {
  if (items.size() == 1) return items.back();
  return fmt::format("{} and {}", fmt::join(items.begin(), items.end() - 1, ", "), items.back());
}

/// The shipped ones stand in where there are none.
bool asks_shipped_networks(const Conditions& conditions) {
  const NnSettings& nn = conditions.settings.nn;
  const auto is_own = [](const auto& model) { return model && !model->is_shipped; };
  return nn.enabled && (nn.classify || !nn.classical_estimate) &&
         std::ranges::none_of(conditions.models, is_own);
}

bool program_has_set_run(const Conditions& conditions) {
  const std::string untouched = entry_for_last_time_bin(conditions.settings.run.last_time_bin);
  return std::ranges::any_of(conditions.provenance.unknown, [&](const std::string& entry) {
    return entry.starts_with(kLastTimeBinEntry) && entry != untouched;
  });
}

}  // namespace

Provenance nothing_known() {
  Provenance provenance;
  for (const SettingDescription& each : describe({})) {
    const std::string entry = each.group == "run" ? each.key + "=" + each.value : each.group;
    if (!lists(provenance, entry)) provenance.unknown.push_back(entry);
  }
  return provenance;
}

void declare_known(Provenance& provenance, std::string_view name) {
  std::erase_if(provenance.unknown, [&](std::string_view entry) {
    return entry.substr(0, entry.find('=')) == name || entry.substr(0, entry.find('.')) == name;
  });
}

std::vector<SettingDescription> known_settings(const Conditions& conditions) {
  std::vector<SettingDescription> all = describe(conditions.settings);
  std::set<std::string> changed_groups;
  for (const SettingDescription& each : all) {
    if (each.value != each.default_value) changed_groups.insert(each.group);
  }
  const Provenance& provenance = conditions.provenance;
  const bool has_run = program_has_set_run(conditions);
  std::erase_if(all, [&](const SettingDescription& each) {
    if (each.group == "run") return !has_run && lists(provenance, each.key + "=" + each.value);
    return lists(provenance, each.group) && !changed_groups.contains(each.group);
  });
  return all;
}

std::vector<std::string> missing_conditions(const Conditions& conditions) {
  std::vector<std::string> missing;
  const auto is_of_run = [](const std::string& entry) { return entry.starts_with("run."); };
  if (std::ranges::none_of(conditions.provenance.unknown, is_of_run)) return missing;
  const std::vector<SettingDescription> known = known_settings(conditions);
  for (const Condition& each : kConditions) {
    if (std::ranges::count(known, each.key, &SettingDescription::key) == 0)
      missing.emplace_back(each.key);
  }
  return missing;
}

void settle_last_time_bin(Conditions& conditions, int last_time_bin) {
  int& setting = conditions.settings.run.last_time_bin;
  std::ranges::replace(conditions.provenance.unknown, entry_for_last_time_bin(setting),
                       entry_for_last_time_bin(last_time_bin));
  setting = last_time_bin;
}

void require_calibration(const Conditions& conditions) {
  if (!lists(conditions.provenance, kUnknownCalibration)) return;
  throw InputError(conditions.provenance.doubt +
                   ". If its calibration holds all the same, name it with --conditions; if not, "
                   "delete it");
}

void require_conditions(const Conditions& conditions, std::string_view work) {
  require_calibration(conditions);
  const std::vector<std::string> missing = missing_conditions(conditions);
  if (missing.empty()) return;
  std::vector<std::string> meanings, assignments;
  for (const Condition& each : kConditions) {
    if (std::ranges::count(missing, each.key) == 0) continue;
    meanings.emplace_back(each.meaning);
    assignments.push_back(fmt::format("{}={}", each.key, each.value));
  }
  const std::string& doubt = conditions.provenance.doubt;
  throw InputError(fmt::format(
      "{} needs {}, which nothing has given{}. Give the settings, as in --set '{}', or a timeframe "
      "file that has them, with --conditions{}",
      work, in_words(meanings), doubt.empty() ? "" : ": " + doubt, fmt::join(assignments, ";"),
      missing.back() == kConditions.back().key
          ? ". BIN is 0 for triggered read-out, and -1 for continuous up to the last digit"
          : ""));
}

bool knows_its_detector(const Conditions& conditions) {
  return !lists(conditions.provenance, "detector");
}

void take_detector(const DetectorSettings& detector, Conditions& conditions) {
  DetectorSettings& own = conditions.settings.detector;
  if (knows_its_detector(conditions) && !is_same_detector(own, detector)) {
    const std::string given = describe_detector(detector), held = describe_detector(own);
    throw InputError(fmt::format("it has {}, but the data is of {}", given,
                                 given == held ? "one with other rows" : held));
  }
  own = detector;
  declare_known(conditions.provenance, "detector");
}

void require_alice(const DetectorSettings& detector, std::string_view reason) {
  if (is_alice(detector)) return;
  throw InputError(fmt::format("{}, but the frame is of {}", reason, describe_detector(detector)));
}

void require_conditions(const Conditions& conditions, Stage stage) {
  const StageRow& row = row_of(stage);
  const DetectorSettings& detector = conditions.settings.detector;
  if (stage == Stage::kUnpacking) require_alice(detector, kPagesNeedAlice);
  if (whole_of(stage) == Stage::kClustering && asks_shipped_networks(conditions)) {
    in_context("nn.enabled needs networks of your own (see docs/training.md)", [&] {
      require_alice(detector, "the shipped ones were trained on ALICE's detector");
    });
  }
  if (row.prerequisite == Prerequisite::kCalibration) require_calibration(conditions);
  if (row.prerequisite == Prerequisite::kCalibrationAndRun)
    require_conditions(conditions, row.name);
}

}  // namespace driftlock
