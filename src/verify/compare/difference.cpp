#include "src/verify/compare/difference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace driftlock::verify {
namespace {

template <class T>
bool same_bits(const HostArray<T>& a, const HostArray<T>& b, std::size_t i) {
  using Bytes = std::array<std::byte, sizeof(T)>;
  return std::bit_cast<Bytes>(a[i]) == std::bit_cast<Bytes>(b[i]);
}

bool same_bits(const Lists& a, const Lists& b, std::size_t i) {
  return std::equal(a[i].begin(), a[i].end(), b[i].begin(), b[i].end());
}

template <class T>
void describe(const HostArray<T>& a, std::size_t i, const HostArray<T>& b, std::size_t j,
              Difference& difference) {
  difference.value_a = fmt::format("{}", a[i]);
  difference.value_b = fmt::format("{}", b[j]);
  if constexpr (std::is_same_v<T, float>) {
    difference.ulps = ulps_between(a[i], b[j]);
    difference.is_real = true;
  } else {
    difference.ulps = std::uint64_t(std::max(a[i], b[j])) - std::uint64_t(std::min(a[i], b[j]));
  }
  if constexpr (std::is_same_v<T, std::uint32_t>) {
    if (a[i] == kNoIndex) difference.value_a = "none";
    if (b[j] == kNoIndex) difference.value_b = "none";
    if (a[i] == kNoIndex || b[j] == kNoIndex) difference.ulps.reset();
  }
}

void describe(const Lists& a, std::size_t i, const Lists& b, std::size_t j,
              Difference& difference) {
  const auto [in_a, in_b] = std::mismatch(a[i].begin(), a[i].end(), b[j].begin(), b[j].end());
  difference.field += fmt::format("[{}]", in_a - a[i].begin());
  difference.value_a = in_a != a[i].end() ? std::to_string(*in_a) : "absent";
  difference.value_b = in_b != b[j].end() ? std::to_string(*in_b) : "absent";
}

/// Marks the records in which two columns differ, and returns the first, or the number of records.
std::size_t mark_differences(const io::Values& a, const io::Values& b, std::vector<bool>& differs) {
  return std::visit(
      [&]<class Column>(const Column& column) {
        const auto& other = std::get<Column>(b);
        std::size_t first = differs.size();
        for (std::size_t i = 0; i < differs.size(); ++i) {
          if (same_bits(column, other, i)) continue;
          differs[i] = true;
          first = std::min(first, i);
        }
        return first;
      },
      a);
}

const char* presence(bool present) { return present ? "present" : "absent"; }

}  // namespace

std::uint64_t ulps_between(float a, float b) {
  // Floats in ascending order, with -0 one step below 0.
  const auto rank = [](float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    return bits >> 31 != 0 ? ~bits : bits | 0x80000000;
  };
  return std::max(rank(a), rank(b)) - std::min(rank(a), rank(b));
}

bool has_nan(const io::Table& table) {
  return std::ranges::any_of(table.fields, [](const io::Field& field) {
    const io::Values values = field.values();
    const auto* const reals = std::get_if<HostArray<float>>(&values);
    return reals != nullptr && std::ranges::any_of(*reals, [](float x) { return std::isnan(x); });
  });
}

Difference describe_difference(const std::string& field, const io::Values& a, std::size_t i,
                               const io::Values& b, std::size_t j) {
  Difference difference{.record = i, .field = field};
  std::visit([&]<class Column>(
                 const Column& column) { describe(column, i, std::get<Column>(b), j, difference); },
             a);
  return difference;
}

std::string address_of(const io::Table& table, std::size_t record) {
  std::string address;
  for (std::size_t f = 0; f < table.address_fields; ++f) {
    address += (f > 0 ? ", " : "") + table.fields[f].name + " ";
    io::append_text(address, table.fields[f].values(), record);
  }
  return address;
}

TableComparison compare_bitwise(const io::Table& a, const io::Table& b) {
  TableComparison result{a.name, std::max(a.size, b.size)};
  if (a.fields.size() != b.fields.size()) {  // Optional fields come last.
    const bool in_a = a.fields.size() > b.fields.size();
    result.differing = std::max<std::size_t>(result.records, 1);
    const auto lone =
        std::ranges::mismatch(a.fields, b.fields, {}, &io::Field::name, &io::Field::name);
    result.first = {0, "", (in_a ? lone.in1 : lone.in2)->name, presence(in_a), presence(!in_a)};
    return result;
  }

  std::vector<bool> differs(std::min(a.size, b.size));
  for (std::size_t f = 0; f < a.fields.size(); ++f) {
    const io::Values values_a = a.fields[f].values();
    const io::Values values_b = b.fields[f].values();
    const std::size_t first = mark_differences(values_a, values_b, differs);
    if (first < (result.first ? result.first->record : differs.size())) {
      result.first = describe_difference(a.fields[f].name, values_a, first, values_b, first);
    }
  }
  result.differing = result.records - std::count(differs.begin(), differs.end(), false);
  if (!result.first && a.size != b.size) {
    result.first = {differs.size(), "", "the whole record", presence(a.size > b.size),
                    presence(b.size > a.size)};
  }
  if (result.first) {
    result.first->address = address_of(result.first->record < a.size ? a : b, result.first->record);
  }
  return result;
}

}  // namespace driftlock::verify
