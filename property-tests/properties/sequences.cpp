#include <driftlock/properties/draw.hpp>
#include "property-tests/properties/backend_test.hpp"

namespace driftlock::test {
namespace {

/// Of any kind, and often empty.
Frame draw_any_frame() {
  const int kind = gen::between(0, 4);
  if (kind == 0) return {{{.run = {.last_time_bin = 100}}}, {}, Digits{}};
  if (kind == 1) return *gen::flight_frame();
  Frame frame = kind == 2 ? *gen::neural_frame() : *gen::digit_frame();
  // Tracking refuses a triggered frame's late clusters.
  frame.conditions.settings.run.last_time_bin = kMaxLastTimeBin;
  return frame;
}

/// What one frame leaves behind shows only where the other touches the same pads, so that often has
/// the same data under plainer conditions.
std::vector<Frame> draw_two_frames() {
  std::vector<Frame> frames(2, draw_any_frame());
  Frame& other = frames[gen::chance(70) ? 1 : 0];
  if (gen::chance(50)) {
    other = draw_any_frame();
    return frames;
  }
  other.conditions.calibration = {};
  if (gen::chance(50)) other.conditions.settings = {.run = other.conditions.settings.run};
  return frames;
}

std::vector<Stage> stages_of(const Frame& frame) {
  return stages_from(frame.digits ? Stage::kClustering : Stage::kTracking);
}

/// The frames' stages are interleaved in any way, and nothing is read before the last.
TEST_P(Chain, AmongAnyOtherFramesAFrameGivesWhatItGivesInAFreshContext) {
  for_all([this] {
    const std::vector<Frame> inputs = draw_two_frames();
    std::vector<Frame> frames = inputs;
    std::array left{stages_of(frames[0]), stages_of(frames[1])};
    const std::unique_ptr<Backend> backend = backend_for(inputs[0]);
    const bool overlap = gen::chance(60);
    while (!left[0].empty() || !left[1].empty()) {
      const std::size_t i =
          left[0].empty() || (!left[1].empty() && overlap && gen::chance(50)) ? 1 : 0;
      start_stage(*backend, left[i].front(), frames[i]);
      left[i].erase(left[i].begin());
    }
    harness::Runner(*backend).require_no_hazard();

    for (std::size_t i = 0; i < frames.size(); ++i) {
      const Frame alone = run(stages_of(inputs[i]), inputs[i]);
      for (const Stage stage : stages_of(inputs[i]))
        RC_ASSERT(first_difference(stage, alone, frames[i]) == "");
    }
    cover("clusters in both", 25,
          frames[0].clusters->host().size() > 0 && frames[1].clusters->host().size() > 0);
    cover("another calibration", 8,
          inputs[0].conditions.calibration.gain_code != inputs[1].conditions.calibration.gain_code);
  });
}

}  // namespace
}  // namespace driftlock::test
