#include <driftlock/reco/configuration.hpp>

#include <driftlock/core/text.hpp>
#include <driftlock/io/output_file.hpp>
#include <driftlock/io/settings_file.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace driftlock::reco {
namespace {

std::string group_of(std::string_view key) { return to_lower(key.substr(0, key.find('.'))); }

bool is_of_a_stage(const std::string& group) {
  static const std::vector<SettingDescription> all = describe(Settings{});
  return group != "run" && group != "sim" && group != "processing" &&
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

std::string json_of(const std::vector<SettingDescription>& settings) {
  nlohmann::ordered_json groups;
  for (const SettingDescription& each : settings) {
    // JSON would read -0 as the integer 0.
    const bool is_text = each.range == "text" || each.value.find("-0") != std::string::npos;
    const auto value = nlohmann::ordered_json::parse(each.value, nullptr, false);
    groups[each.group][short_key(each)] =
        is_text || value.is_discarded() ? nlohmann::ordered_json(each.value) : value;
  }
  return groups.dump(2) + '\n';
}

}  // namespace

void Configuration::load(const std::filesystem::path& path, const FileFilter& filter) {
  Configuration changed = *this;
  std::set<std::string> met;
  const auto is_named = [&](const std::string& group) {
    if (std::ranges::count(filter.groups, group) == 0) return false;
    met.insert(group);
    return true;
  };
  io::read_settings_file(path, [&](std::string_view key, std::string_view value) {
    const std::string group = group_of(key);
    const bool as_a_stage = is_of_a_stage(group) && is_named("reconstruction");
    if (!filter.groups.empty() && !is_named(group) && !as_a_stage) return;
    if (filter.only_defaults && origin_of(key) != "default") return;
    changed.set_from("file " + path.string(), key, value);
  });
  for (const std::string& group : filter.groups) {
    if (!met.contains(group))
      throw InputError(path.string() + ": it has no group " + quoted_excerpt(group));
  }
  *this = std::move(changed);
}

void Configuration::save(const std::filesystem::path& path) const {
  io::OutputFile file(path);
  file.stream() << in_context(path.string(), [&] {
    return io::is_named_json(path) ? json_of(describe()) : ini_of(describe());
  });
  file.commit();
}

}  // namespace driftlock::reco
