#include "src/display/html.hpp"

#include <driftlock/base/errors.hpp>

#include <map>
#include <vector>

namespace driftlock::display {
namespace {

std::string_view file_text(std::string_view name) {
  static const std::map<std::string_view, std::string_view> files{
#include "page_files.inc"
  };
  return files.at(name);
}

std::vector<std::string_view> scripts_of(Page page) {
  if (page == Page::kQa) return {"common.js", "plot.js", "qa_plots.js", "qa.js"};
  if (page == Page::kHistory) return {"common.js", "plot.js", "history.js"};
  if (page == Page::kVerify) return {"common.js", "plot.js", "row_view.js", "verify.js"};
  return {"common.js", "row_view.js", "space_view.js", "display.js"};
}

}  // namespace

std::string page_of(Page page, std::string_view json) {
  std::string html;
  std::string_view rest = file_text("page.html");
  const auto copy_up_to = [&](std::string_view marker) {
    const std::size_t place = rest.find(marker);
    DRIFTLOCK_CHECK(place != std::string_view::npos);
    html += rest.substr(0, place);
    rest.remove_prefix(place + marker.size());
  };
  copy_up_to("{{style}}");
  html += file_text("page.css");
  copy_up_to("{{data}}");
  for (const char c : json) {
    // JSON has this character only within strings, where it could end the script element.
    if (c == '<') {
      html += "\\u003c";
    } else {
      html += c;
    }
  }
  copy_up_to("{{scripts}}");
  for (const std::string_view script : scripts_of(page)) html += file_text(script);
  html += rest;
  return html;
}

}  // namespace driftlock::display
