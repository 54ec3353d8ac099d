// The verify command.

#include <driftlock/base/errors.hpp>
#include <driftlock/verify/verify.hpp>
#include "src/cli/command.hpp"

namespace driftlock::cli {

void declare_verify(Command& program, const std::string& own_name) {
  const auto request = std::make_shared<verify::Request>();
  request->program = own_name;
  // clang-format off
  program.add_command("verify", "Check back ends against the reference, stage by stage")
      .examples({"verify", "verify frame.h5 --backend ./mine-emu.so --schedules 4 --junit report.xml"})
      .reads_frame("INPUT", request->input, "A timeframe file, raw pages or CSV; without one, the standard frames")
      .backends("--backend", request->backends, "May be repeated (default: all that are present)")
      .backends("--if-present", request->optional_backends, "The same, but it is left out on a machine without such a GPU")
      .option("--only", request->only, "NAME", "Only this one of the standard frames")
      .number("--schedules", request->schedules, "Run each back end under N schedules on each frame (default 1)")
      .flag("--unchecked", request->unchecked, "Leave out the hazard checks, which is several times faster")
      .flag("--may-decline", request->may_decline, "Leave out the frames that a stage declines, as long as it takes one")
      .number("--shrink", request->shrink_seconds, "Seconds to spend on shrinking a failure (default: 60 with --schedules, else 10)")
      .option("--fixtures", request->fixtures, "FOLDER", "Where a shrunk input goes (default driftlock-failures)")
      .flag("--in-process", request->in_process, "Start no child processes, for a debugger; a crash or hang is then fatal")
      .tolerance(request->tolerance)
      .preset(*request, "One frame of pp, pbpb, gun or benchmark, in place of the standard frames").frames(*request)
      .output("With --frames: where each frame's report is kept, and merged", "FOLDER")
      .conditions(*request).calibration(*request).networks(*request).settings(*request)
      .number("--timeout", request->timeout, "Seconds after which a stage counts as hung (default: by the input's size)")
      .findings(request->suppressions)
      .page(display::Page::kVerify, "Also write the report as a page, with what lies around a difference")
      // clang-format on
      .runs([request](Outputs& outputs) {
        const OutputOptions& files = outputs.options();
        if (request->frames && !(files.sarif + files.html).empty())
          throw InputError("--sarif and --html show one frame; replay it with --set sim.frame=N");
        request->folder = files.output;
        return verify::run(*request, outputs.listener());
      });
}

}  // namespace driftlock::cli
