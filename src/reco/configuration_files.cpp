#include <driftlock/reco/configuration.hpp>

#include <driftlock/base/files/output_file.hpp>
#include "src/base/files/file_names.hpp"
#include "src/base/text.hpp"
#include "src/core/knowledge.hpp"
#include "src/io/settings_file.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace driftlock::reco {
namespace {

std::string group_of(std::string_view key) { return to_lower(key.substr(0, key.find('.'))); }

bool is_of_a_stage(const std::string& group) {
  static const std::vector<SettingDescription> all = describe(Settings{});
  return group != "run" && group != "sim" && group != "processing" && group != "detector" &&
         std::ranges::count(all, group, &SettingDescription::group) > 0;
}

std::string short_key(const SettingDescription& setting) {
  return setting.key.substr(setting.group.size() + 1);
}

std::string ini_of(const std::vector<SettingDescription>& settings) {
  std::string text, group;
  for (const SettingDescription& each : settings) {
    if (each.value.find_first_of("#;\"'\r\n") != std::string::npos ||
        trim(each.value) != each.value) {
      throw InputError(each.key + " is " + quoted_excerpt(each.value) +
                       ", which INI cannot hold; write JSON");
    }
    if (std::exchange(group, each.group) != each.group)
      text += (text.empty() ? "[" : "\n[") + group + "]\n";
    text += short_key(each) + " = " + each.value + '\n';
  }
  return text;
}

bool has_negative_zero(std::string_view value) {
  if (value.starts_with('[')) value = value.substr(1, value.size() - 2);
  return std::ranges::count(split(value, ','), "-0") > 0;
}

std::string json_of(const std::vector<SettingDescription>& settings) {
  auto groups = nlohmann::ordered_json::object();
  for (const SettingDescription& each : settings) {
    // JSON would read -0 as the integer 0.
    const bool is_text = each.range == "text" || has_negative_zero(each.value);
    const auto value = nlohmann::ordered_json::parse(each.value, nullptr, false);
    groups[each.group][short_key(each)] =
        is_text || value.is_discarded() ? nlohmann::ordered_json(each.value) : value;
  }
  return groups.dump(2) + '\n';
}

/// Whether a setting whose default has changed since the first release has the one of then.
bool is_first_default(const SettingDescription& setting) {
  static const std::vector<SettingDescription> first = [] {
    Settings settings;
    apply_overrides(settings,
                    "link.slope=2.5;merge.looperChi2=6;fit.maxChi2=10;fit.maxResidual=[0.6,0.9];"
                    "fit.error=[0.0003,1.5,0.003,1];fit.loneWidth2=[0.115,0.13];"
                    "fit.flagError=[0.001,0.001,0.02,0.015]");
    return describe(settings);
  }();
  return std::ranges::any_of(first, [&](const SettingDescription& then) {
    return then.key == setting.key && then.value == setting.value &&
           then.value != then.default_value;
  });
}

}  // namespace

void Configuration::keep_condition_of(const Configuration& frame, std::string_view key) {
  const std::vector<SettingDescription> all = describe();
  const SettingDescription& given = *std::ranges::find(
      all, to_lower(key), [](const SettingDescription& each) { return to_lower(each.key); });
  const Origin& own = frame.origins_.at(given.key);
  const std::string automatic = std::to_string(kAutomaticLastTimeBin);
  const bool is_last_time_bin = given.key == "run.lastTimeBin";
  if (is_last_time_bin && own.value == automatic) return;
  if (given.value != own.value && !(is_last_time_bin && given.value == automatic)) {
    throw InputError(fmt::format(
        "{} is {} here, but the frame has {}. Take it out of the file; to overrule the frame, set "
        "it by itself, as with --set",
        given.key, given.value, own.value));
  }
  set_from(own.name, given.key, own.value);
}

void Configuration::forget_listed_defaults(const Configuration& before, const std::string& origin) {
  provenance = before.provenance;
  // The first release saved every key. Its listings lack this one, and have its defaults.
  const bool is_of_first_release = origin_of("merge.looperCost") != origin;
  for (const SettingDescription& each : describe()) {
    if (origin_of(each.key) != origin) continue;
    if (is_of_first_release && is_first_default(each)) {
      set_from(origin, each.key, each.default_value);
      origins_.erase(each.key);
    } else if (each.value == each.default_value) {
      origins_.erase(each.key);
    } else if (each.group == "run") {
      declare_known(provenance, each.key);
    }
  }
}

void Configuration::load(const std::filesystem::path& path, const FileFilter& filter) {
  Configuration changed = *this;
  std::set<std::string> met;
  const auto is_named = [&](const std::string& group) {
    if (std::ranges::count(filter.groups, group) == 0) return false;
    met.insert(group);
    return true;
  };
  std::size_t keys = 0;
  io::read_settings_file(path, [&](std::string_view key, std::string_view value) {
    ++keys;
    const std::string group = group_of(key);
    const bool as_a_stage = is_of_a_stage(group) && is_named("reconstruction");
    if (!filter.groups.empty() && !is_named(group) && !as_a_stage) return;
    if (filter.only_defaults && origin_of(key) != "default") return;
    changed.set_from("file " + path.string(), key, value);
    if (group == "run" && origin_of(key) == "frame") changed.keep_condition_of(*this, key);
  });
  for (const std::string& group : filter.groups) {
    if (!met.contains(group))
      throw InputError(path.string() + ": it has no group " + quoted_excerpt(group));
  }
  if (2 * keys > describe().size()) changed.forget_listed_defaults(*this, "file " + path.string());
  *this = std::move(changed);
}

void Configuration::save(const std::filesystem::path& path) const {
  if (!io::is_named_json(path)) io::require_name_for(io::Format::kIni, path);
  std::vector<SettingDescription> given = describe();
  std::erase_if(given,
                [&](const SettingDescription& each) { return origin_of(each.key) == "default"; });
  io::OutputFile file(path);
  file.stream() << in_context(
      path.string(), [&] { return io::is_named_json(path) ? json_of(given) : ini_of(given); });
  file.commit();
}

}  // namespace driftlock::reco
