// The convert command.

#include "src/cli/command.hpp"
#include "src/cli/one_backend.hpp"
#include "src/core/digit_range.hpp"
#include "src/core/knowledge.hpp"
#include "src/harness/kept_results.hpp"
#include "src/harness/loading.hpp"
#include "src/io/conditions_file.hpp"
#include "src/io/csv/csv_tables.hpp"
#include "src/io/raw/page_file.hpp"
#include "src/reco/setup.hpp"

namespace driftlock::cli {
namespace {

io::Format format_of(const std::string& path) {
  for (const io::Format format : {io::Format::kHdf5, io::Format::kPages, io::Format::kCsv}) {
    if (io::is_named_as(format, path)) return format;
  }
  throw InputError(path + ": the name must end in .h5, .raw, .bin or .csv, which tells the format");
}

/// Pages and CSV hold the digits and nothing else, and the file beside them their conditions.
void say_what_stays_behind(const Frame& frame, const io::OutputFile& file, report::Report& report) {
  if (!file.final_path().empty())
    report.say("  Their conditions are in {}.",
               io::conditions_path_of(file.final_path()).filename().string());
  std::vector<const char*> parts;
  if (frame.truth) parts.push_back("truth");
  if (frame.clusters) parts.push_back("reconstruction");
  if (!parts.empty())
    report.say("  This format has no place for the input's {}.", fmt::join(parts, ", "));
}

void record_rounding(const io::PagesWritten& written, Provenance& provenance) {
  const auto add = [&](std::size_t count, const char* what) {
    if (count == 0) return;
    provenance.losses.push_back(
        {"digits", fmt::format("raw pages {} of {} digits", what, grouped(count))});
  };
  add(written.rounded, "rounded to a quarter count the charges");
  add(written.saturated, "capped at 1023.75 the charges");
}

void report_pages(const io::PagesWritten& written, report::Report& report) {
  report.json()["counts"].update(
      {{"pages", written.pages}, {"rounded", written.rounded}, {"saturated", written.saturated}});
  if (written.rounded + written.saturated == 0) return;
  report.print(
      fmt::format("  {} charges were rounded to a quarter count, and {} capped at 1023.75.",
                  grouped(written.rounded), grouped(written.saturated)));
}

report::Result convert(const FrameOptions& options, Outputs& outputs) {
  const io::Format format = format_of(outputs.options().output);
  report::Report report("convert", outputs.listener());
  io::OutputFile& file = outputs.file();
  const std::shared_ptr<Backend> backend = open_backend(options, report);
  Frame frame = io::open_frame(options.input, {.digit_labels = format == io::Format::kHdf5});
  if (frame.clusters && io::is_hdf5(options.input) && format == io::Format::kHdf5) {
    throw InputError(options.input +
                     " is a timeframe file with results already; reco can redo them");
  }
  if (!frame.digits && (!frame.clusters || format != io::Format::kHdf5) && !frame.pages) {
    throw InputError(options.input + " holds no digits; export writes other tables as CSV");
  }
  const Settings& stored = frame.conditions.settings;
  if (frame.truth && format == io::Format::kHdf5 &&
      changes_conditions(stored, with_options(stored, options), options)) {
    throw InputError(options.input + " records how it was simulated, which no option may change");
  }
  if (!frame.pages && !options.backends.empty())
    throw InputError("--backend unpacks raw pages, and " + options.input + " has none");
  harness::on_backend(options.backend(), [&] {
    const Frame as_read{.conditions = frame.conditions, .clusters = frame.clusters};
    configure(frame, options.input, options,
              {frame.pages ? std::vector{Stage::kUnpacking} : std::vector<Stage>()});
    require_calibration(frame.conditions);
    if (!frame.digits)
      harness::refuse_contradicting_kept_results(as_read, options.input, frame.conditions, {});
    if (frame.digits)
      frame.digits = held_to_range(*frame.digits, frame.conditions.settings.run, options.input);
    harness::unpack_when_needed(frame, options.input, backend);

    const std::size_t count =
        frame.digits ? count_digits(*frame.digits) : frame.clusters->host().size();
    const char* const unit = frame.digits ? "digits" : "clusters";
    report.json()["counts"][unit] = count;
    const Progress progress = report.progress_of("converting");
    std::optional<io::PagesWritten> pages;
    if (format == io::Format::kHdf5) {
      io::write_frame(std::move(frame), file, progress);
      return report.say("{}: {} {}", outputs.options().output, grouped(count), unit);
    }
    in_context(options.input, [&] {
      std::ostream& out = file.stream();
      if (format == io::Format::kCsv)
        return io::write_csv(*frame.digits, digits_of_sectors(*frame.digits, 0, 0).labels.present(),
                             out, progress);
      pages = io::write_pages(*frame.digits, out, progress);
    });
    file.stream();  // Throws if a write has failed.
    if (pages) {
      record_rounding(*pages, frame.conditions.provenance);
      io::write_conditions_beside_pages(frame.conditions, file);
    } else {
      io::write_conditions_beside_csv(frame, file);
    }
    report.say("{}: {} {}", outputs.options().output, grouped(count), unit);
    if (pages) report_pages(*pages, report);
    say_what_stays_behind(frame, file, report);
  });
  return report.finish();
}

}  // namespace

void declare_convert(Command& program) {
  const auto options = std::make_shared<FrameOptions>();
  // clang-format off
  program.add_command("convert", "Move digits between timeframe files, raw pages and CSV")
      .examples({"convert frame.h5 -o frame.raw"})
      .reads_frame("INPUT", options->input, kFrameHelp).required()
      .output("The file to write: .h5, .raw, .bin or .csv").required()
      .backends("--backend", options->backends, "Unpacks raw pages: cpu (default), emu, ptx, cuda, hip, or a module's path")
      .conditions(*options).calibration(*options).settings(*options).report()
      .runs([options](Outputs& outputs) { return convert(*options, outputs); });
  // clang-format on
}

}  // namespace driftlock::cli
