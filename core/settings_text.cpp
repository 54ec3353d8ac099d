#include <driftlock/core/settings_text.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/core/text.hpp>

#include <fmt/format.h>

#include <functional>
#include <span>

namespace driftlock {
namespace {

using Names = std::span<const std::string_view>;

Names names_of(TrackletLaunch /*type*/) {
  static constexpr std::array<std::string_view, 2> kNames{"allSectors", "singleSector"};
  return kNames;
}

Names names_of(NnEngine /*type*/) {
  static constexpr std::array<std::string_view, 2> kNames{"builtIn", "onnxRuntime"};
  return kNames;
}

Names names_of(NnFill /*type*/) {
  static constexpr std::array<std::string_view, 2> kNames{"whole", "perElement"};
  return kNames;
}

Names names_of(SimdTarget /*type*/) {
  static constexpr std::array<std::string_view, 7> kNames{"auto", "portable", "ssse3", "sse4",
                                                          "avx2", "avx512",   "neon"};
  return kNames;
}

/// How values of one type are printed and parsed. `parse` gives nothing for a bad value.
template <class T>
struct Syntax {
  T lowest, highest;

  static std::string print(T value) { return fmt::format("{}", value); }
  [[nodiscard]] std::string range() const {
    return fmt::format("{} from {} to {}", std::is_integral_v<T> ? "integer" : "number", lowest,
                       highest);
  }
  [[nodiscard]] std::optional<T> parse(std::string_view text) const {
    const std::optional<T> value = parse_number<T>(text);
    return value && *value >= lowest && *value <= highest ? value : std::nullopt;
  }
};

template <>
struct Syntax<bool> {
  int lowest, highest;

  static std::string print(bool value) { return value ? "true" : "false"; }
  static std::string range() { return "true or false"; }
  static std::optional<bool> parse(std::string_view text) {
    const std::string lower = to_lower(text);
    if (lower == "true" || lower == "1") return true;
    if (lower == "false" || lower == "0") return false;
    return std::nullopt;
  }
};

template <class T>
requires std::is_enum_v<T>
struct Syntax<T> {
  int lowest, highest;

  static std::string print(T value) {
    return std::string(names_of(T{})[static_cast<std::size_t>(value)]);
  }
  static std::string range() { return fmt::format("one of {}", fmt::join(names_of(T{}), ", ")); }
  static std::optional<T> parse(std::string_view text) {
    const Names names = names_of(T{});
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (to_lower(names[i]) == to_lower(text)) return static_cast<T>(i);
    }
    return std::nullopt;
  }
};

template <std::size_t N>
struct Syntax<std::array<float, N>> {
  float lowest, highest;

  static std::string print(const std::array<float, N>& value) {
    return fmt::format("[{}]", fmt::join(value, ","));
  }
  [[nodiscard]] std::string range() const {
    return fmt::format("list of {} numbers from {} to {}", N, lowest, highest);
  }
  [[nodiscard]] std::optional<std::array<float, N>> parse(std::string_view text) const {
    if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
    const auto pieces = split(text.substr(1, text.size() - 2), ',');
    if (pieces.size() != N) return std::nullopt;
    std::array<float, N> values{};
    for (std::size_t i = 0; i < N; ++i) {
      const auto element = Syntax<float>{lowest, highest}.parse(pieces[i]);
      if (!element) return std::nullopt;
      values[i] = *element;
    }
    return values;
  }
};

struct Entry {
  std::string group, key, range, help;
  std::function<std::string(const Settings&)> print;
  std::function<bool(Settings&, std::string_view)> parse;
};

std::string camel_case(std::string_view name) {
  std::string result;
  for (std::size_t i = 0; i < name.size(); ++i) {
    result += name[i] == '_' ? static_cast<char>(name[++i] - 'a' + 'A') : name[i];
  }
  return result;
}

template <class Group, class T>
Entry make_entry(const char* group_name, Group Settings::*group, const char* name, T Group::*member,
                 Syntax<T> syntax, const char* help) {
  const auto print = [=](const Settings& from) { return Syntax<T>::print(from.*group.*member); };
  const auto parse = [=](Settings& into, std::string_view text) {
    const std::optional<T> value = syntax.parse(text);
    if (value) into.*group.*member = *value;
    return value.has_value();
  };
  return {group_name,     fmt::format("{}.{}", group_name, camel_case(name)),
          syntax.range(), help,
          print,          parse};
}

std::vector<Entry> make_entries() {
  std::vector<Entry> all;
#define DRIFTLOCK_ADD_ENTRY(type, name, value, lowest, highest, help) \
  all.push_back(make_entry(group_name, group, #name, &Group::name, {lowest, highest}, help));
#define DRIFTLOCK_ADD_GROUP(Type, name, list) \
  {                                           \
    using Group = Type;                       \
    const char* const group_name = #name;     \
    const auto group = &Settings::name;       \
    list(DRIFTLOCK_ADD_ENTRY)                 \
  }
  DRIFTLOCK_SETTING_GROUPS(DRIFTLOCK_ADD_GROUP)
  return all;
}

const std::vector<Entry>& entries() {
  static const std::vector<Entry> all = make_entries();
  return all;
}

const Entry& find_entry(std::string_view key) {
  std::vector<std::string> keys;
  for (const Entry& entry : entries()) {
    if (to_lower(entry.key) == to_lower(key)) return entry;
    keys.push_back(entry.key);
  }
  const auto guess = closest_spelling(key, keys);
  throw InputError(fmt::format(
      "unknown setting {}; {}", quoted_excerpt(key),
      guess ? fmt::format("did you mean '{}'?", *guess) : "'driftlock settings' lists them all"));
}

/// The list `current` with the element that `subscript` (such as "[2]") names set to `value`.
std::string with_element(const Entry& entry, std::string_view current, std::string_view subscript,
                         std::string_view value) {
  if (!current.starts_with('[')) throw InputError(fmt::format("{} is not a list", entry.key));
  auto elements = split(current.substr(1, current.size() - 2), ',');
  const auto index = parse_number<std::size_t>(subscript.substr(1, subscript.size() - 2));
  if (!subscript.ends_with(']') || !index || *index >= elements.size()) {
    throw InputError(fmt::format("{} has elements [0] to [{}], not {}", entry.key,
                                 elements.size() - 1, quoted_excerpt(subscript)));
  }
  elements[*index] = value;
  return fmt::format("[{}]", fmt::join(elements, ","));
}

void parse_into(Settings& settings, const Entry& entry, std::string_view value) {
  if (entry.parse(settings, value)) return;
  throw InputError(
      fmt::format("{} is {}; expected: {}", entry.key, quoted_excerpt(value), entry.range));
}

void require_multiple(const char* key, int value, int step) {
  if (value % step == 0) return;
  throw InputError(fmt::format("{} is {}; expected: a multiple of {}", key, value, step));
}

void check_steps(const Settings& settings) {
  require_multiple("cluster.fragmentLength", settings.cluster.fragment_length, 8);
  require_multiple("processing.blockSize", settings.processing.block_size, 64);
  require_multiple("processing.warpSize", settings.processing.warp_size, 32);
}

}  // namespace

std::vector<SettingDescription> describe(const Settings& settings) {
  std::vector<SettingDescription> descriptions;
  for (const Entry& entry : entries()) {
    descriptions.push_back(
        {entry.group, entry.key, entry.print(settings), entry.print({}), entry.range, entry.help});
  }
  return descriptions;
}

void assign(Settings& settings, std::string_view key, std::string_view value) {
  const std::size_t bracket = key.find('[');
  const Entry& entry = find_entry(key.substr(0, bracket));
  Settings changed = settings;
  parse_into(changed, entry,
             bracket == std::string_view::npos
                 ? std::string(value)
                 : with_element(entry, entry.print(settings), key.substr(bracket), value));
  check_steps(changed);
  settings = changed;
}

void apply_overrides(Settings& settings, std::string_view overrides) {
  Settings changed = settings;
  for (const std::string_view item : split(overrides, ';')) {
    if (item.empty()) continue;
    const std::size_t equals = item.find('=');
    if (equals == std::string_view::npos) {
      throw InputError(fmt::format("{} is not of the form group.key=value", quoted_excerpt(item)));
    }
    assign(changed, trim(item.substr(0, equals)), trim(item.substr(equals + 1)));
  }
  settings = changed;
}

std::string overrides_between(const Settings& base, const Settings& settings) {
  std::vector<std::string> items;
  for (const Entry& entry : entries()) {
    const std::string value = entry.print(settings);
    if (value != entry.print(base)) items.push_back(entry.key + "=" + value);
  }
  return fmt::format("{}", fmt::join(items, ";"));
}

void validate(const Settings& settings) {
  Settings scratch;
  for (const Entry& entry : entries()) parse_into(scratch, entry, entry.print(settings));
  check_steps(settings);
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
