// The settings command.

#include "src/cli/command.hpp"
#include "src/cli/setting_help.hpp"
#include "src/reco/setup.hpp"
#include "src/report/report.hpp"

namespace driftlock::cli {
namespace {

struct SettingsOptions : reco::SetupOptions {
  std::string save;
  bool origins = false, markdown = false;
};

void print_reference_page(report::Report& report) {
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
    for (const char c : help_of_setting(setting.key))
      help += c == '|' ? std::string("\\|") : std::string(1, c);
    report.print(fmt::format("| `{}` | `{}` | {} | {} |", setting.key, setting.default_value,
                             setting.range, help));
  }
}

report::Result list_settings(const SettingsOptions& options, Outputs& outputs) {
  report::Report report("settings", outputs.listener());
  const reco::Configuration configuration = configuration_of({}, options);
  configuration.check_detector();
  if (options.markdown) print_reference_page(report);
  for (const SettingDescription& setting : configuration.describe()) {
    const std::string origin = configuration.origin_of(setting.key);
    if (!options.markdown && options.save.empty())
      report.say("{:<44} # {}", setting.key + " : " + brief_value_of(setting),
                 options.origins ? origin : help_of_setting(setting.key));
    report.json()["settings"].push_back({{"key", setting.key},
                                         {"value", setting.value},
                                         {"default", setting.default_value},
                                         {"origin", origin},
                                         {"values", setting.range},
                                         {"help", help_of_setting(setting.key)}});
  }
  if (!options.save.empty()) configuration.save(options.save);
  return report.finish();
}

}  // namespace

void declare_settings(Command& program) {
  const auto options = std::make_shared<SettingsOptions>();
  // clang-format off
  program.add_command("settings", "List the settings and their values")
      .examples({"settings --config my.ini --set 'run.bz=2' --origins", "settings --set 'cluster.peakCut=4' --save my.json"})
      .flag("--origins", options->origins, "Tell where each value comes from")
      .writes("--save", options->save, "Write those that were set as INI or JSON, for --config or the library")
      .flag("--markdown", options->markdown, "Print the reference page")
      .settings(*options).report()
      .runs([options](Outputs& outputs) { return list_settings(*options, outputs); });
  // clang-format on
}

}  // namespace driftlock::cli
