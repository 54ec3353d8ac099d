#include "src/harness/qa/plots_json.hpp"

#include "src/base/files/json_file.hpp"
#include "src/base/text.hpp"

#include <algorithm>

namespace driftlock::harness {
namespace {

constexpr std::array kCurveColumns{"bin", "entries", "value", "low", "high"};
constexpr std::array kDensityColumns{"bin", "y_bin", "entries"};

Json json_of(const Axis& axis) {
  return {{"label", axis.label},
          {"bins", axis.bins},
          {"low", axis.low},
          {"high", axis.high},
          {"logarithmic", axis.logarithmic}};
}

Json json_of(const Density& density) {
  Json plot{{"axis", json_of(density.axis)},
            {"y_axis", json_of(density.y_axis)},
            {"outside", density.outside}};
  for (const char* column : kDensityColumns) plot[column] = Json::array();
  for (std::size_t cell = 0; cell < density.counts.size(); ++cell) {
    if (density.counts[cell] == 0) continue;
    plot["bin"].push_back(cell / density.y_axis.bins);
    plot["y_bin"].push_back(cell % density.y_axis.bins);
    plot["entries"].push_back(density.counts[cell]);
  }
  return plot;
}

/// Six digits are more than any bin can tell, and keep the report small.
double rounded(double value) {
  return parse_number<double>(fmt::format("{:.6g}", value)).value_or(value);
}

const Json& member(const Json& object, const char* key) {
  static const Json absent;
  return object.contains(key) ? object[key] : absent;
}

bool holds_numbers(const Json& list, std::size_t count) {
  return list.is_array() && list.size() == count &&
         std::all_of(list.begin(), list.end(), [](const Json& each) { return each.is_number(); });
}

bool is_axis(const Json& axis) {
  return member(axis, "bins").is_number_unsigned() && member(axis, "low").is_number() &&
         member(axis, "high").is_number();
}

bool is_plot(const Json& plot) {
  if (!is_axis(member(plot, "axis"))) return false;
  const auto is_full = [&](const char* column) {
    return holds_numbers(member(plot, column), member(plot, "bin").size());
  };
  if (plot.contains("y_axis"))
    return is_axis(plot["y_axis"]) && std::ranges::all_of(kDensityColumns, is_full);
  if (plot.contains("counts"))
    return holds_numbers(plot["counts"], plot["axis"]["bins"].get<std::size_t>());
  return std::ranges::all_of(kCurveColumns, is_full);
}

}  // namespace

Json json_of(const Plots& plots) {
  Json json = Json::object();
  for (const Histogram& histogram : plots.histograms) {
    json[histogram.name] = {{"axis", json_of(histogram.axis)},
                            {"counts", histogram.counts},
                            {"underflow", histogram.underflow},
                            {"overflow", histogram.overflow}};
  }
  for (const Curve& curve : plots.curves) {
    Json plot{{"label", curve.label}, {"axis", json_of(curve.axis)}, {"outside", curve.outside}};
    for (const char* column : kCurveColumns) plot[column] = Json::array();
    for (const CurvePoint& point : curve.points) {
      plot["bin"].push_back(point.bin);
      plot["entries"].push_back(point.entries);
      plot["value"].push_back(rounded(point.estimate.value));
      plot["low"].push_back(rounded(point.estimate.low));
      plot["high"].push_back(rounded(point.estimate.high));
    }
    json[curve.name] = std::move(plot);
  }
  for (const Density& density : plots.densities) json[density.name] = json_of(density);
  return json;
}

Json read_qa_report(const std::string& path) {
  Json report = io::read_json(path);
  if (member(report, "command") != "qa" || !member(report, "plots").is_object())
    throw InputError(path + " is not a report of `driftlock qa --json`");
  if (member(report, "report_version") != 1) throw InputError(path + ": report_version is not 1");
  for (const auto& group : report["plots"].items()) {
    if (!group.value().is_object())
      throw InputError(
          fmt::format("{}: the plots of {} are not an object", path, quoted_excerpt(group.key())));
    for (const auto& plot : group.value().items()) {
      if (is_plot(plot.value())) continue;
      throw InputError(fmt::format("{}: plot {} of {} lacks its axis, or a number for each bin",
                                   path, quoted_excerpt(plot.key()), quoted_excerpt(group.key())));
    }
  }
  return report;
}

}  // namespace driftlock::harness
