#pragma once

// Makes the fields of a table from a product's records, which must outlast them.

#include "src/io/table.hpp"

#include <algorithm>

namespace driftlock::io {

/// The field that `get` takes from each record.
template <class Records, class Get>
Field field(std::string name, std::string unit, const Records& records, Get get) {
  using Record = std::remove_cvref_t<decltype(*records.data())>;
  return {std::move(name), std::move(unit), [all = ConstSpan<Record>(records), get]() -> Values {
            HostArray<std::decay_t<std::invoke_result_t<Get, const Record&>>> values(all.size());
            for (std::size_t i = 0; i < all.size(); ++i) values[i] = std::invoke(get, all[i]);
            return values;
          }};
}

template <class Column>
Field plain_field(std::string name, std::string unit, const Column& column) {
  return field(std::move(name), std::move(unit), column, std::identity());
}

inline Field list_field(std::string name, const Lists& lists) {
  return {std::move(name), "", [&lists]() -> Values { return lists; }};
}

inline Field length_field(std::string name, const Lists& lists) {
  const ConstSpan<std::uint32_t> starts(lists.start.data(), lists.start.size() - 1);
  return field(std::move(name), "", starts,
               [](const std::uint32_t& start) { return (&start)[1] - start; });
}

/// The field that `get` derives from the number of each record's group.
template <class Get>
Field group_field(std::string name, ConstSpan<std::uint32_t> start, Get get) {
  return {std::move(name), "", [start, get]() -> Values {
            HostArray<std::uint8_t> values(start[start.size() - 1]);
            for (std::uint32_t group = 0; group + 1 < start.size(); ++group) {
              std::fill(values.begin() + start[group], values.begin() + start[group + 1],
                        get(group));
            }
            return values;
          }};
}

inline std::vector<Field> row_fields(ConstSpan<std::uint32_t> row_start) {
  return {group_field("sector", row_start, [](std::uint32_t row) { return row / kRows; }),
          group_field("row", row_start, [](std::uint32_t row) { return row % kRows; })};
}

inline void add(std::vector<Field>& fields, std::initializer_list<Field> more) {
  fields.insert(fields.end(), more);
}

}  // namespace driftlock::io
