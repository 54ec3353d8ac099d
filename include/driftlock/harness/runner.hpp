#pragma once

// The one loop that runs stages. The command, the library, Python, the benchmarks and the display
// all use it, so a frame meets the same checks whoever asks for it.

#include <driftlock/core/slices.hpp>
#include <driftlock/core/stages.hpp>

#include <bitset>
#include <map>

namespace driftlock::harness {

struct StageTiming {
  Stage stage;
  std::string backend;
  /// Until the device has finished, without downloads. The CPU's are those of the whole process.
  double wall_seconds = 0, cpu_seconds = 0;
  std::uint64_t uploaded_bytes = 0, downloaded_bytes = 0;
  /// With `processing.timeKernels`, on a GPU or the emulator.
  std::vector<KernelTime> kernels;
};

/// How a run goes. Each hook is called on the caller's thread, and what it throws ends the run.
struct RunOptions {
  /// Whether the frame's provenance is kept true, as it must be for results that may be stored.
  bool records_provenance = true;
  /// Is told of each stage before it starts, and after each slice of a long frame.
  std::function<void(Stage stage, std::size_t done, std::size_t total)> progress;
  /// Runs after each stage, while the frame still holds the stage's inputs.
  std::function<void(const StageTiming& timing, const Frame& frame)> finished;
  /// If this is given, it gets the frame before the first stage and after each, and every product
  /// is dropped after its last use. A long frame then needs only the memory of its largest stage.
  std::function<void(Frame frame)> store;
  /// Clustering leaves out the other sectors, and keeps what `select` returns of each slice.
  std::bitset<kSectors> sectors = std::bitset<kSectors>().set();
  std::function<Clusters(const Clusters& slice)> select;
};

/// Holds the back end of each stage, and runs stages on them.
class Runner {
 public:
  /// Has no back end until one is assigned.
  Runner() = default;
  /// Runs every stage on a back end that outlasts the runner.
  explicit Runner(Backend& backend);

  /// Lets the back end called `name` run the stage, and returns it. `open` is called if no stage
  /// has that back end yet, and again after a fault, since the old one would fail every frame.
  Backend& assign(Stage stage, const std::string& name, const BackendFactory& open);
  [[nodiscard]] const std::string& backend_name(Stage stage) const { return names_.at(stage); }

  /// Runs the stages in order, and waits for each. The products that a stage makes stale are
  /// dropped. More digits than `processing.sliceDigits` are clustered in slices. Throws
  /// BackendUnavailable if a back end lacks its stage, Declined if it does not take the frame's
  /// detector, and DeviceFault for a hazard.
  std::vector<StageTiming> run(const std::vector<Stage>& stages, Frame& frame,
                               const RunOptions& options = {});

  /// Starts all the stages and waits only at the end, as a program that wants speed would. It is
  /// for measurements, so it drops nothing, records nothing and leaves hazards to the caller.
  void run_back_to_back(const std::vector<Stage>& stages, Frame& frame);

  /// The wanted products on the host, with the frame's conditions and what compression has lost.
  /// Throws DeviceFault for a hazard, since a download can have one too.
  Frame fetch(const Frame& frame, Slots wanted);

  /// Waits for every back end, and throws DeviceFault for the first hazard that one has seen.
  void require_no_hazard();

 private:
  struct Source {
    BackendFactory open;
    std::shared_ptr<Backend> backend;  ///< Null from a fault until it is needed again.
  };

  const std::shared_ptr<Backend>& backend_for(Stage stage);
  StageTiming run_one(Stage stage, Frame& frame, const RunOptions& options);

  std::map<Stage, std::string> names_;
  std::map<std::string, Source> sources_;
};

/// The frame's pages as a DigitSource whose estimates are exact. Its errors begin with `name`.
Product<Digits> unpack_on_demand(std::shared_ptr<Backend> backend, const Frame& frame,
                                 const std::string& name);

/// Settles `run.lastTimeBin`, if it is automatic, from the frame's digits or clusters. With raw
/// pages, that waits until they are unpacked.
void resolve_settings(Frame& frame);

}  // namespace driftlock::harness
