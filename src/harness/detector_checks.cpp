#include "src/harness/detector_checks.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/io/frame_file.hpp>
#include "src/core/detector/row_table.hpp"
#include "src/core/knowledge.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::harness {
namespace {

template <class Stream>
void settle_detector(const std::optional<Product<Stream>>& stream, Frame& frame) {
  if (!stream) return;
  const DetectorSettings& own = stream->host().detector();
  DetectorSettings& of_frame = frame.conditions.settings.detector;
  if (is_alice(of_frame) && !is_alice(own) && !frame.truth && !frame.digits && !frame.clusters) {
    of_frame = own;
    declare_known(frame.conditions.provenance, "detector");
  }
  require_one_detector("the compressed stream", own, "its frame", of_frame);
}

}  // namespace

void require_detector_taken(const Backend& backend, const DetectorSettings& detector) {
  if (backend.takes_any_detector() || is_alice(detector)) return;
  throw Declined(
      fmt::format("the frame is of {}, and the back end takes only ALICE's; one that follows "
                  "conditions.detector() says so by overriding takes_any_detector()",
                  describe_detector(detector)));
}

void require_one_detector(const std::string& name_a, const DetectorSettings& a,
                          const std::string& name_b, const DetectorSettings& b) {
  if (is_same_detector(a, b)) return;
  const RowTable of_a = spelled_out(a.rows), of_b = spelled_out(b.rows);
  const auto same_rows = std::ranges::mismatch(of_a.rows, of_b.rows).in1 - of_a.rows.begin();
  const std::string what = a.sectors_per_side != b.sectors_per_side ? "detector.sectorsPerSide"
                           : a.drift_length != b.drift_length
                               ? "detector.driftLength"
                               : fmt::format("row {} of detector.rows", same_rows);
  throw InputError(fmt::format("the detectors differ in {}: {} is of {}, and {} is of {}", what,
                               name_a, describe_detector(a), name_b, describe_detector(b)));
}

DetectorSettings detector_of_file(const std::string& path) {
  if (path.empty() || !io::is_hdf5(path) || !io::is_timeframe_file(path)) return {};
  return io::open_frame(path, io::FrameParts::none()).conditions.settings.detector;
}

void settle_detector_of_stream(Stage stage, Frame& frame) {
  if (stage == Stage::kDecoding) settle_detector(frame.encoded, frame);
  if (stage == Stage::kEncoding) settle_detector(frame.compressed, frame);
  if (stage == Stage::kDecompression)
    settle_detector(frame.decoded ? frame.decoded : frame.compressed, frame);
}

}  // namespace driftlock::harness
