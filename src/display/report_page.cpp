#include "src/display/report_page.hpp"

#include "src/report/report.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <fstream>

namespace driftlock::display {
namespace {

/// A page gets passed on, and where its input lay is nobody else's business.
void hide_folders(Json& report) {
  if (report.contains("input") && report["input"].is_string()) {
    const std::string path = report["input"];
    const std::string name = std::filesystem::path(path).filename().string();
    report["input"] = name;
    if (report.contains("remarks")) {
      for (Json& remark : report["remarks"]) {
        if (remark.is_string())
          remark = boost::algorithm::replace_all_copy(remark.get<std::string>(), path, name);
      }
    }
  }
  if (report.contains("overlay")) hide_folders(report["overlay"]);
}

/// The lines around each side of a hazard, for the page.
Json sources_of(const Hazard& hazard) {
  constexpr int kContext = 3;
  Json excerpts = Json::array();
  for (const SourceLine& place : lines_of(hazard)) {
    std::ifstream file(place.file);
    Json lines = Json::array();
    std::string text;
    for (int line = 1; line <= place.line + kContext && std::getline(file, text); ++line) {
      if (line >= place.line - kContext) lines.push_back({line, text});
    }
    excerpts.push_back(
        {{"file", report::display_path(place.file)}, {"line", place.line}, {"lines", lines}});
  }
  return excerpts;
}

}  // namespace

std::string page_of(Page page, const report::Result& result) {
  Json data = result.page_data.empty() ? Json::object() : Json::parse(result.page_data);
  data["report"] = Json::parse(result.json);
  hide_folders(data["report"]);
  if (data["report"].contains("findings")) data["hazards"] = Json::array();
  for (const report::Finding& finding : result.findings)
    data["hazards"].push_back(
        {{"text", text_of(finding)}, {"sources", sources_of(finding.hazard)}});
  return page_of(page, json_text(data, -1));
}

}  // namespace driftlock::display
