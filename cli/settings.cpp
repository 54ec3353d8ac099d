// The settings command.

#include <driftlock/cli/report.hpp>
#include <driftlock/cli/setup.hpp>

namespace driftlock::cli {
namespace {

void print_reference_page(Report& report) {
  report.print(
      "# Settings\n\n"
      "`driftlock settings --markdown` prints this page. [The command line](cli.md#settings) "
      "tells\n"
      "how to set them. The groups from `backend` on are [the "
      "library's](library.md#configuration).");
  std::string group;
  for (const SettingDescription& setting : reco::Configuration().describe()) {
    if (std::exchange(group, setting.group) != setting.group) {
      report.print(
          fmt::format("\n## {}\n\n| Key | Default | Values | Meaning |\n|---|---|---|---|", group));
    }
    std::string help;
    for (const char c : setting.help) help += c == '|' ? std::string("\\|") : std::string(1, c);
    report.print(fmt::format("| `{}` | `{}` | {} | {} |", setting.key, setting.default_value,
                             setting.range, help));
  }
}

}  // namespace

ExitStatus list_settings(const Options& options) {
  Report report("settings", options);
  const reco::Configuration configuration = configuration_of({}, options);
  if (options.markdown) print_reference_page(report);
  for (const SettingDescription& setting : configuration.describe()) {
    const std::string origin = configuration.origin_of(setting.key);
    if (!options.markdown && options.save.empty())
      report.say("{:<44} # {}", setting.key + " : " + setting.value,
                 options.origins ? origin : setting.help);
    report.json()["settings"].push_back({{"key", setting.key},
                                         {"value", setting.value},
                                         {"default", setting.default_value},
                                         {"origin", origin},
                                         {"values", setting.range},
                                         {"help", setting.help}});
  }
  if (!options.save.empty()) configuration.save(options.save);
  return report.finish();
}

}  // namespace driftlock::cli
