#pragma once

// A neighbourhood as JSON: on its way from a child process, and in a page.

#include "src/verify/compare/neighbourhood.hpp"

#include <nlohmann/json.hpp>

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    if (!in.is_null()) value = in.get<T>();
  }
};

namespace driftlock::display {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Spot, global_row, pad, time_bin, charge_adc)
}

namespace driftlock::verify {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Neighbourhood::Side, records, clusters, track)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Neighbourhood, fields, first_record, centre, digits, a, b)

}  // namespace driftlock::verify
