#include <driftlock/properties/draw.hpp>
#include <driftlock/properties/oracles.hpp>
#include "property-tests/generators/flight.hpp"
#include "property-tests/generators/segments.hpp"

#include <random>

namespace driftlock::gen {
namespace {

Settings draw_merging_settings(const DetectorSettings& detector) {
  Settings s{.detector = detector};
  s.run.last_time_bin = one_of({899, kTriggered, kMaxLastTimeBin});
  s.run.bz = one_of({-5.0F, 5.0F, -5.0F, 7.0F, 0.0F});
  sometimes(s.run.material, {0, 100});
  sometimes(s.select.shared_fraction, {1});  // Keeps the clones.
  sometimes(s.select.min_hits, {3});
  sometimes(s.follow.max_gap, {1});
  sometimes(s.merge.max_slope, {0.002F, 1});
  sometimes(s.merge.max_chi2, {3, 100000});
  sometimes(s.merge.electrode, {false});
  sometimes(s.merge.looper_q, {1, 9});
  sometimes(s.merge.looper_chi2, {0.3F, 100000});
  sometimes(s.merge.looper_cost, {Floats2{-100, 100}, Floats2{100, -100}, Floats2{-12, -8}});
  sometimes(s.fit.rounds, {1, 3});
  sometimes(s.fit.max_chi2, {2, 1000000});
  sometimes(s.fit.max_residual, {Floats2{0.1F, 5}, Floats2{5, 0.1F}});
  sometimes(s.fit.error_scale, {Floats2{1, 1}});
  sometimes(s.fit.reference_x, {51, 160});
  sometimes(s.tube.radius, {0, 10});
  sometimes(s.tube.column, {Floats2{30, 250}, Floats2{3, 5}});
  sometimes(s.tube.column_clusters, {1, 1.5F});
  sometimes(s.dedx.max_excess, {0, 1000});
  sometimes(s.dedx.minimum, {200, 5});
  sometimes(s.dedx.low, {0, 128, between(1, 60)});
  sometimes(s.dedx.high, {0, 128, between(61, 127)});
  return s;
}

/// One in four loops, and one in four crosses the electrode. All start near the seam of the
/// sectors' numbers.
Flight draw_flight(const RunSettings& run, const DetectorShape& shape) {
  const int kind = between(0, 3);
  const double side = one_of({1, -1});
  Flight f{.z_cm = side * between(1, 8),
           .phi_rad = between(-600, 600) / 1000.0,
           .q_over_pt = between(-500, 500) / 100.0,
           .dz_ds = side * between(0, 100) / 100,
           .jitter_cm = one_of({0.05, 0.0, 0.15}),
           .missing_percent = one_of({0, 5, 15}),
           .displaced_percent = one_of({0, 5}),
           .companion_percent = one_of({0, 10}),
           .varied = chance(70),
           .seed = between(1, 1000000)};
  if (run.last_time_bin != kTriggered) f.collision_bin = run.last_time_bin - between(600, 899);
  if (kind == 2) {
    const int crossing_cm =
        between(static_cast<int>(shape.inner_wall_cm) + 27,
                static_cast<int>(std::max(shape.outer_wall_cm - 35, shape.inner_wall_cm + 27)));
    f.dz_ds = -f.z_cm / crossing_cm;
    f.overlap_cm = one_of({0, 6, between(0, 12)});
    // It passes the seam at the same place.
    if (chance(50)) f.phi_rad = 0.000299792458 * run.bz * f.q_over_pt * crossing_cm / 2;
  }
  if (kind == 3) {
    f.q_over_pt = one_of({1, -1}) * between(550, 1000) / 100.0;
    f.dz_ds = side * between(0, 20) / 100;
    f.path_cm = between(500, 1200);
  }
  return f;
}

Calibration draw_calibration(const DetectorShape& shape) {
  Calibration calibration;
  if (chance(30)) {
    for (std::uint32_t pad = 0; pad < shape.pads(); pad += 3) calibration.set_dead(pad, shape);
  }
  if (chance(40)) {
    // Rough, so that a wrong node or a wrong drift length shows.
    std::minstd_rand random(between(1, 1000000));
    const auto shift = [&] { return static_cast<float>(random() % 201) / 1000 - 0.1F; };
    calibration.distortion.resize(distortion_nodes(shape));
    for (Shift& node : calibration.distortion) node = {shift(), shift(), shift()};
  }
  return calibration;
}

Frame draw_flight_frame(const DetectorSettings& described) {
  const Detector detector(described);
  Frame frame{{draw_merging_settings(described)}};
  const RunSettings run = frame.conditions.settings.run;
  ClusterList list;
  for (const Flight& flight :
       list_of(one_of({8, 24}), [run, detector] { return draw_flight(run, detector); })) {
    add_flight(flight, run, list, detector);
  }
  if (chance(40)) {
    // It spirals too tightly to be tracked.
    add_flight({.x_cm = static_cast<double>(between(88, 140)),
                .y_cm = 12,
                .z_cm = 10,
                .q_over_pt = 300,
                .dz_ds = 0.2,
                .path_cm = 200,
                .collision_bin = std::max(run.last_time_bin - 700.0, 0.0)},
               run, list, detector);
  }
  frame.clusters = oracle::frame_of(list);
  frame.conditions.calibration = draw_calibration(detector);
  return frame;
}

Frame draw_segment_frame(const DetectorSettings& described) {
  const Detector detector(described);
  Frame frame{{draw_merging_settings(described), draw_calibration(detector)}};
  Settings& settings = frame.conditions.settings;
  // With few links, each one counts. With none, copies stay apart, and tie as legs of a looper.
  settings.merge.max_chi2 = one_of({60.0F, 2.0F, 5.0F, 0.0F});
  const int length = one_of({152, 8, 8, 30});
  const int spread = one_of({0, 1, length / 2});
  std::vector<Segment> segments;
  for (Flight flight :
       list_of(6, [run = settings.run, detector] { return draw_flight(run, detector); })) {
    flight.displaced_percent = flight.companion_percent = 0;
    if (chance(15)) {
      flight.x_cm = detector.inner_wall_cm - 3.5;
      flight.dz_ds = one_of({1, -1}) * between(750, 850) / 100.0;
    }
    for (const Segment& segment : segments_of(
             flight, settings.run, [=] { return length + between(-spread, spread); }, detector))
      segments.insert(segments.end(), chance(20) ? 2 : 1, segment);
  }
  place_segments(segments, frame);
  return frame;
}

}  // namespace

rc::Gen<Frame> flight_frame(const DetectorSettings& detector) {
  return rc::gen::exec([detector] { return draw_flight_frame(detector); });
}

rc::Gen<Frame> segment_frame(const DetectorSettings& detector) {
  return rc::gen::exec([detector] { return draw_segment_frame(detector); });
}

}  // namespace driftlock::gen
