#include "src/core/settings/table.hpp"

namespace driftlock {

// NOLINTBEGIN(misc-use-anonymous-namespace): Syntax finds them only beside their types.
static Names names_of(TrackletLaunch /*type*/) {
  static constexpr std::array<std::string_view, 2> kNames{"allSectors", "singleSector"};
  return kNames;
}

static Names names_of(NnEngine /*type*/) {
  static constexpr std::array<std::string_view, 2> kNames{"builtIn", "onnxRuntime"};
  return kNames;
}

static Names names_of(NnFill /*type*/) {
  static constexpr std::array<std::string_view, 2> kNames{"whole", "perElement"};
  return kNames;
}

static Names names_of(SimdTarget /*type*/) {
  static constexpr std::array<std::string_view, 7> kNames{"auto", "portable", "ssse3", "sse4",
                                                          "avx2", "avx512",   "neon"};
  return kNames;
}
// NOLINTEND(misc-use-anonymous-namespace)

std::string camel_case(std::string_view name) {
  std::string result;
  for (std::size_t i = 0; i < name.size(); ++i) {
    result += name[i] == '_' ? static_cast<char>(name[++i] - 'a' + 'A') : name[i];
  }
  return result;
}

std::size_t find_key(std::string_view key, const std::vector<std::string>& keys) {
  const std::string wanted = to_lower(key);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (to_lower(keys[i]) == wanted) return i;
  }
  const auto guess = closest_spelling(key, keys);
  throw InputError(fmt::format(
      "unknown setting {}; {}", quoted_excerpt(key),
      guess ? fmt::format("did you mean '{}'?", *guess) : "'driftlock settings' lists them all"));
}

std::string with_element(const std::string& key, std::string_view current,
                         std::string_view subscript, std::string_view value) {
  if (!current.starts_with('[')) throw InputError(fmt::format("{} is not a list", key));
  auto elements = split(current.substr(1, current.size() - 2), ',');
  const auto index = parse_number<std::size_t>(subscript.substr(1, subscript.size() - 2));
  if (!subscript.ends_with(']') || !index || *index >= elements.size()) {
    throw InputError(fmt::format("{} has elements [0] to [{}], not {}", key, elements.size() - 1,
                                 quoted_excerpt(subscript)));
  }
  elements[*index] = value;
  return fmt::format("[{}]", fmt::join(elements, ","));
}

void check_multiples(const Settings& settings) {
  const auto require = [](const char* key, int value, int step) {
    if (value % step == 0) return;
    throw InputError(fmt::format("{} is {}; expected: a multiple of {}", key, value, step));
  };
  require("cluster.fragmentLength", settings.cluster.fragment_length, 8);
  require("processing.blockSize", settings.processing.block_size, 64);
  require("processing.warpSize", settings.processing.warp_size, 32);
}

const SettingTable<Settings>& settings_table() {
  static const SettingTable<Settings> whole = [] {
    using Owner = Settings;
    SettingTable<Owner> table;
    DRIFTLOCK_SETTING_GROUPS(DRIFTLOCK_ADD_GROUP)
    return table;
  }();
  return whole;
}

std::vector<SettingDescription> describe(const Settings& settings) {
  return settings_table().describe(settings);
}

void assign(Settings& settings, std::string_view key, std::string_view value) {
  Settings changed = settings;
  settings_table().assign(changed, key, value);
  settings = changed;
}

void read_overrides(std::string_view overrides, const Assign& assign) {
  for (const std::string_view item : split(overrides, ';')) {
    if (item.empty()) continue;
    const std::size_t equals = item.find('=');
    if (equals == std::string_view::npos) {
      throw InputError(fmt::format("{} is not of the form group.key=value", quoted_excerpt(item)));
    }
    assign(trim(item.substr(0, equals)), trim(item.substr(equals + 1)));
  }
}

void apply_overrides(Settings& settings, std::string_view overrides) {
  Settings changed = settings;
  read_overrides(overrides, [&](std::string_view key, std::string_view value) {
    assign(changed, key, value);
  });
  settings = changed;
}

std::string overrides_between(const Settings& base, const Settings& settings) {
  std::vector<std::string> items;
  for (const SettingEntry<Settings>& entry : settings_table().entries()) {
    const std::string value = entry.print(settings);
    if (value != entry.print(base)) items.push_back(entry.key + "=" + value);
  }
  return fmt::format("{}", fmt::join(items, ";"));
}

void validate(const Settings& settings) { settings_table().validate(settings); }

void refuse_reversed_ranges(const Settings& settings) {
  static_cast<void>(Detector(settings.detector));
  if (settings.dedx.low >= settings.dedx.high) {
    throw InputError(fmt::format("dedx.low is {}, but must lie below dedx.high, {}",
                                 settings.dedx.low, settings.dedx.high));
  }
  if (settings.fit.error_scale[0] > settings.fit.error_scale[1]) {
    throw InputError("fit.errorScale must give the lower end first");
  }
}

void require_resolved(const RunSettings& run) {
  if (run.last_time_bin == kAutomaticLastTimeBin) {
    throw InputError("run.lastTimeBin is still automatic; resolve it before running a stage");
  }
}

std::string_view name_of(SimdTarget target) {
  return names_of(target)[static_cast<std::size_t>(target)];
}

}  // namespace driftlock
