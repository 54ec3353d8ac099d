// The convert command.

#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/report.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/pipeline.hpp>
#include <driftlock/io/csv_tables.hpp>
#include <driftlock/io/page_file.hpp>

#include <fmt/format.h>

namespace driftlock::cli {
namespace {

enum class Format { kTimeframe, kPages, kCsv };

Format format_of(const std::string& path) {
  const std::string ending = to_lower(std::filesystem::path(path).extension().string());
  if (ending == ".h5" || ending == ".hdf5") return Format::kTimeframe;
  if (ending == ".raw" || ending == ".bin") return Format::kPages;
  if (ending == ".csv") return Format::kCsv;
  throw InputError(path + ": the name must end in .h5, .raw, .bin or .csv, which tells the format");
}

/// Pages and CSV hold the digits and nothing else.
void say_what_stays_behind(const Frame& frame, const Options& options, Report& report) {
  if (!io::is_hdf5(options.input)) return;
  std::vector<const char*> parts{"settings"};
  const Calibration& calibration = frame.conditions.calibration;
  if (!calibration.gain_code.empty() || !calibration.dead.empty() ||
      !calibration.distortion.empty())
    parts.push_back("calibration");
  if (frame.truth) parts.push_back("truth");
  if (frame.clusters) parts.push_back("reconstruction");
  report.say("  This format has no place for the input's {}.", fmt::join(parts, ", "));
}

void report_pages(const io::PagesWritten& written, Report& report) {
  report.json()["counts"].update(
      {{"pages", written.pages}, {"rounded", written.rounded}, {"saturated", written.saturated}});
  if (written.rounded + written.saturated == 0) return;
  report.print(
      fmt::format("  {} charges were rounded to a quarter count, and {} capped at 1023.75.",
                  grouped(written.rounded), grouped(written.saturated)));
}

}  // namespace

ExitStatus convert(const Options& options) {
  const Format format = format_of(options.output);
  Report report("convert", options);
  const std::shared_ptr<Backend> backend = open_backend(options, report);
  Frame frame = io::open_frame(options.input, {.digit_labels = format == Format::kTimeframe});
  if (frame.clusters && io::is_hdf5(options.input) && format == Format::kTimeframe) {
    throw InputError(options.input +
                     " is a timeframe file with results already; reco can redo them");
  }
  if (!frame.digits && (!frame.clusters || format != Format::kTimeframe) && !frame.pages) {
    throw InputError(options.input + " holds no digits; export writes other tables as CSV");
  }
  const Settings& stored = frame.conditions.settings;
  if (frame.truth && format == Format::kTimeframe &&
      changes_conditions(stored, with_options(stored, options), options)) {
    throw InputError(options.input + " records how it was simulated, which no option may change");
  }
  on_backend(single_backend(options), [&] {
    configure(frame, options);
    unpack_when_needed(frame, options.input, backend);

    const std::size_t count =
        frame.digits ? harness::count_digits(*frame.digits) : frame.clusters->host().size();
    const char* const unit = frame.digits ? "digits" : "clusters";
    report.json()["counts"][unit] = count;
    const Progress progress = progress_bar(options, "converting");
    std::optional<io::PagesWritten> pages;
    if (format == Format::kTimeframe) {
      io::write_frame(std::move(frame), report.output(), progress);
      return report.say("{}: {} {}", options.output, grouped(count), unit);
    }
    in_context(options.input, [&] {
      std::ostream& out = report.output().stream();
      if (format == Format::kCsv) return io::write_csv(*frame.digits, false, out, progress);
      pages = io::write_pages(*frame.digits, out, progress);
    });
    report.output().stream();  // Throws if a write has failed.
    report.say("{}: {} {}", options.output, grouped(count), unit);
    if (pages) report_pages(*pages, report);
    say_what_stays_behind(frame, options, report);
  });
  return report.finish();
}

}  // namespace driftlock::cli
