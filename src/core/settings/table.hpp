#pragma once

// Makes a parser and a printer of the lists that declare settings. Not for users: it needs fmt.

#include <driftlock/base/errors.hpp>
#include <driftlock/core/settings_text.hpp>
#include "src/base/text.hpp"
#include "src/core/detector/row_table.hpp"

#include <fmt/format.h>

#include <functional>
#include <span>

namespace driftlock {

using Names = std::span<const std::string_view>;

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

/// An enumeration has a function `names_of`, beside it in its namespace.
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

template <>
struct Syntax<RowTable> {
  int lowest, highest;
  static std::string print(const RowTable& value) { return text_of(value); }
  static std::string range() {
    return fmt::format("alice, or up to {} rows of the form chamber:x:pads:width:height", kRows);
  }
  static std::optional<RowTable> parse(std::string_view text) { return parse_row_table(text); }
};

/// One setting of an `Owner`, which is Settings or derives from it.
template <class Owner>
struct SettingEntry {
  std::string group, key, range;
  std::function<std::string(const Owner&)> print;
  std::function<bool(Owner&, std::string_view)> parse;

  void parse_into(Owner& owner, std::string_view value) const {
    if (parse(owner, value)) return;
    throw InputError(fmt::format("{} is {}; expected: {}", key, quoted_excerpt(value), range));
  }
};

std::string camel_case(std::string_view name);
/// The position of `key`, in any letter case. Throws InputError, with a guess.
std::size_t find_key(std::string_view key, const std::vector<std::string>& keys);
/// The list `current` with the element that `subscript` (such as "[2]") names set to `value`.
std::string with_element(const std::string& key, std::string_view current,
                         std::string_view subscript, std::string_view value);
/// Throws InputError for a value within its range that is not of the right step.
void check_multiples(const Settings& settings);

template <class Owner>
class SettingTable {
 public:
  using Entry = SettingEntry<Owner>;

  void add(Entry entry) {
    keys_.push_back(entry.key);
    entries_.push_back(std::move(entry));
  }
  template <class Group, class T>
  void add(const char* group_name, Group Owner::*group, const char* name, T Group::*member,
           Syntax<T> syntax) {
    const auto print = [=](const Owner& from) { return Syntax<T>::print(from.*group.*member); };
    const auto parse = [=](Owner& into, std::string_view text) {
      const std::optional<T> value = syntax.parse(text);
      if (value) into.*group.*member = *value;
      return value.has_value();
    };
    add({group_name, fmt::format("{}.{}", group_name, camel_case(name)), syntax.range(), print,
         parse});
  }

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// Of `group.key` or `group.key[i]`.
  [[nodiscard]] const Entry& find(std::string_view key) const {
    return entries_[find_key(key.substr(0, key.find('[')), keys_)];
  }

  [[nodiscard]] std::vector<SettingDescription> describe(const Owner& owner) const {
    const Owner defaults;
    std::vector<SettingDescription> all;
    all.reserve(entries_.size());
    for (const Entry& e : entries_)
      all.push_back({e.group, e.key, e.print(owner), e.print(defaults), e.range});
    return all;
  }

  /// If it throws, `owner` is to be dropped.
  void assign(Owner& owner, std::string_view key, std::string_view value) const {
    const Entry& entry = find(key);
    const std::size_t bracket = key.find('[');
    entry.parse_into(owner,
                     bracket == std::string_view::npos
                         ? std::string(value)
                         : with_element(entry.key, entry.print(owner), key.substr(bracket), value));
    check_multiples(owner);
  }

  void validate(const Owner& owner) const {
    Owner scratch;
    for (const Entry& entry : entries_) entry.parse_into(scratch, entry.print(owner));
    check_multiples(owner);
  }

 private:
  std::vector<Entry> entries_;
  std::vector<std::string> keys_;
};

const SettingTable<Settings>& settings_table();

}  // namespace driftlock

// G for a list of groups, where `Owner` names their owner and `table` is its table.
#define DRIFTLOCK_ADD_SETTING(type, name, value, lowest, highest) \
  table.add(group_name, group, #name, &Group::name, {lowest, highest});
#define DRIFTLOCK_ADD_GROUP(Type, name, list) \
  {                                           \
    using Group = Type;                       \
    const char* const group_name = #name;     \
    const auto group = &Owner::name;          \
    list(DRIFTLOCK_ADD_SETTING)               \
  }
