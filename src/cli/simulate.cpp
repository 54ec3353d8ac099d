// The simulate command.

#include "src/campaign/simulate.hpp"
#include "src/cli/command.hpp"

namespace driftlock::cli {

void declare_simulate(Command& program) {
  const auto request = std::make_shared<campaign::SimulationRequest>();
  // clang-format off
  program.add_command("simulate", "Make a timeframe of digits and truth from a seed")
      .examples({"simulate --preset pp -o frame.h5", "simulate --preset pbpb --orbits 3 --seed 7 -o frame.h5"})
      .preset(*request, "pp, pbpb, gun (default) or benchmark").frames(*request)
      .output("The timeframe file to write; with --frames or --per-event, the folder").required()
      .reads("--particles", request->particles, "Simulate these particles: HepMC or CSV")
      .flag("--per-event", request->per_event, "Run a campaign with one triggered frame for each event of --particles")
      .reads("--from", request->from, "Simulate this file again, from the settings and inputs that it records")
      .calibration(*request).settings(*request).report()
      // clang-format on
      .runs([request](Outputs& outputs) {
        if (!request->frames && !request->per_event)
          return simulate_frame(*request, outputs.file(), outputs.listener());
        request->folder = outputs.options().output;
        return simulate_campaign(*request, outputs.listener());
      });
}

}  // namespace driftlock::cli
