#include <driftlock/reco/configuration.hpp>

#include "src/core/knowledge.hpp"
#include "src/core/settings/table.hpp"
#include "src/reco/workflow.hpp"

#include <algorithm>

namespace driftlock {
namespace {

Names names_of(reco::Step /*type*/) { return reco::kStepNames; }
Names names_of(reco::Data /*type*/) { return reco::kDataNames; }
Names names_of(reco::Layer /*type*/) { return reco::kLayerNames; }

}  // namespace

template <>
struct Syntax<std::string> {
  int lowest, highest;

  static std::string print(const std::string& value) { return value; }
  static std::string range() { return "text"; }
  static std::optional<std::string> parse(std::string_view text) {
    return text.empty() ? std::nullopt : std::optional<std::string>(text);
  }
};

template <class Enum>
struct Syntax<reco::SetOf<Enum>> {
  int lowest, highest;

  static std::string print(reco::SetOf<Enum> set) {
    std::vector<std::string_view> members;
    for (std::size_t i = 0; i < names_of(Enum{}).size(); ++i) {
      if (set.has(static_cast<Enum>(i))) members.push_back(names_of(Enum{})[i]);
    }
    return fmt::format("[{}]", fmt::join(members, ","));
  }
  static std::string range() {
    return fmt::format("list of {}", fmt::join(names_of(Enum{}), ", "));
  }
  static std::optional<reco::SetOf<Enum>> parse(std::string_view text) {
    if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
    std::string list = to_lower(trim(text.substr(1, text.size() - 2)));
    std::erase(list, '"');  // As JSON has them.
    reco::SetOf<Enum> set;
    if (list.empty()) return set;
    const Names names = names_of(Enum{});
    for (const std::string_view word : split(list, ',')) {
      const auto found = std::ranges::find(names, word);
      if (found == names.end()) return std::nullopt;
      set.insert(static_cast<Enum>(found - names.begin()));
    }
    return set;
  }
};

namespace reco {
namespace {

const SettingTable<Configuration>& whole_table() {
  static const SettingTable<Configuration> whole = [] {
    using Owner = Configuration;
    SettingTable<Owner> table;
    for (const SettingEntry<Settings>& e : settings_table().entries())
      table.add({e.group, e.key, e.range, e.print, e.parse});
    DRIFTLOCK_CONTEXT_GROUPS(DRIFTLOCK_ADD_GROUP)
    return table;
  }();
  return whole;
}

}  // namespace

Configuration::Configuration() : provenance(nothing_known()) {}

Configuration::Configuration(const Conditions& conditions)
    : Settings(conditions.settings),
      maps(conditions.calibration),
      models(conditions.models),
      provenance(conditions.provenance),
      first_(conditions.settings),
      is_of_frame_(true),
      has_frames_detector_(knows_its_detector(conditions)) {
  for (const SettingDescription& each : known_settings(conditions)) {
    if (each.group == "run") declare_known(provenance, each.key);
    if (each.group == "run" || each.value != each.default_value)
      origins_[each.key] = {"frame", each.value};
  }
  // A last time bin that only stands in for the true one is found anew for each frame.
  if (origin_of("run.lastTimeBin") == "frame") return;
  Conditions own{.settings = conditions.settings, .provenance = provenance};
  settle_last_time_bin(own, kAutomaticLastTimeBin);
  run = own.settings.run;
  provenance = own.provenance;
}

Configuration Configuration::from_preset(const Settings& settings) {
  Configuration configuration(Conditions{settings});
  configuration.is_of_frame_ = configuration.has_frames_detector_ = false;
  std::erase_if(configuration.origins_,
                [](const auto& entry) { return entry.first.starts_with("run."); });
  return configuration;
}

void Configuration::set_from(const std::string& origin, std::string_view key,
                             std::string_view value) {
  whole_table().assign(*this, key, value);
  const SettingEntry<Configuration>& entry = whole_table().find(key);
  origins_[entry.key] = {origin, entry.print(*this)};
  if (entry.group == "run") declare_known(provenance, entry.key);
  if (entry.group == "detector") declare_known(provenance, entry.group);
}

void Configuration::set(std::string_view key, std::string_view value) {
  Configuration changed = *this;
  changed.set_from("override", key, value);
  *this = std::move(changed);
}

void Configuration::apply(std::string_view overrides) {
  Configuration changed = *this;
  read_overrides(overrides, [&](std::string_view key, std::string_view value) {
    changed.set_from("override", key, value);
  });
  *this = std::move(changed);
}

std::vector<SettingDescription> Configuration::describe() const {
  return whole_table().describe(*this);
}

std::string Configuration::origin_of(std::string_view key) const {
  const SettingEntry<Configuration>& entry = whole_table().find(key);
  const auto found = origins_.find(entry.key);
  static const Configuration defaults;
  const Origin last =
      found != origins_.end() ? found->second : Origin{"default", entry.print(defaults)};
  return last.value == entry.print(*this) ? last.name : "code";
}

std::string Configuration::print(bool with_origins) const {
  std::string text;
  for (const SettingDescription& each : describe()) {
    const std::string line = each.key + " : " + each.value;
    text += with_origins ? fmt::format("{:<44} # {}\n", line, origin_of(each.key)) : line + '\n';
  }
  return text;
}

void Configuration::validate() const {
  whole_table().validate(*this);
  check_detector();
  refuse_reversed_ranges(*this);
  driftlock::validate(maps, Detector(detector));
  check_workflow(workflow);
}

}  // namespace reco
}  // namespace driftlock
