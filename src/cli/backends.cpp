// The backends command.

#include "src/cli/command.hpp"
#include "src/harness/loading.hpp"
#include "src/reco/setup.hpp"
#include "src/report/report.hpp"

namespace driftlock::cli {
namespace {

report::Result list_backends(const reco::SetupOptions& options, Outputs& outputs) {
  report::Report report("backends", outputs.listener());
  const ProcessingSettings processing = with_options({}, options).processing;
  for (const std::string& name : harness::known_backends()) {
    Json entry{{"name", name}, {"available", false}};
    try {
      const harness::Module module = harness::load_backend(name);
      const std::string device = module.create(processing)->device();
      entry.update({{"available", true}, {"summary", module.summary()}, {"device", device}});
      report.say("{:<6}available    {} ({})", name, module.summary(), device);
    } catch (const std::exception& error) {
      entry["reason"] = error.what();
      report.say("{:<6}unavailable  {}", name, error.what());
    }
    report.json()["backends"].push_back(entry);
  }
  return report.finish();
}

}  // namespace

void declare_backends(Command& program) {
  const auto options = std::make_shared<reco::SetupOptions>();
  program.add_command("backends", "List the back ends, and whether they can run here")
      .examples({"backends"})
      .settings(*options)
      .report()
      .runs([options](Outputs& outputs) { return list_backends(*options, outputs); });
}

}  // namespace driftlock::cli
