// Reconstructs frames inside another program, into that program's memory.
// Usage: embed ['group.key=value;...']

#include <driftlock/reco/context.hpp>
#include <driftlock/simulator/simulator.hpp>

#include <iostream>

namespace {

using namespace driftlock;

void run(const char* overrides) {
  Settings simulated = simulator::preset("gun");
  reco::Configuration configuration({simulated});
  configuration.apply("limits.externalOutputs=true;qa.enabled=true;qa.percent=50");
  configuration.apply(overrides);
  reco::Context context(configuration);

  // A HostArray is aligned as outputs need it. This one starts out too small.
  HostArray<std::byte> track_memory(64), stream_memory;
  const auto allocate_stream = [&](std::size_t bytes) {
    stream_memory.resize(bytes);
    return stream_memory.data();
  };
  for (simulated.sim.frame = 0; simulated.sim.frame < 3;) {
    const Frame frame = simulator::simulate(simulated);
    reco::Callbacks callbacks;
    callbacks.update = [&](std::optional<Product<Truth>>& truth, reco::Destinations& destinations) {
      truth = frame.truth;
      destinations[reco::Output::kTracks] = {.region = track_memory};
      destinations[reco::Output::kCompressed] = {.allocate = allocate_stream};
    };
    callbacks.notify = [] { std::cout << "clustered\n"; };
    try {
      const reco::Results results = context.process({.digits = frame.digits}, {}, callbacks);
      std::cout << "frame " << results.frame << ": " << results.outputs.tracks.size() << " tracks, "
                << results.outputs.compressed.size() << " compressed bytes\n";
      if (results.qa_is_new && results.qa->tracks) {
        std::cout << "found " << results.qa->tracks->found << " of " << results.qa->tracks->findable
                  << " particles\n";
      }
      ++simulated.sim.frame;
    } catch (const reco::OutputError& error) {
      if (error.output() != reco::Output::kTracks) throw;
      std::cout << error.what() << "; once more, with room\n";
      track_memory.resize(2 * error.required_bytes());
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run(argc > 1 ? argv[1] : "");
  } catch (const std::exception& error) {
    std::cerr << "embed: " << error.what() << '\n';
    return 2;
  }
}
