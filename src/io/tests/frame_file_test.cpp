#include <driftlock/io/frame_file.hpp>
#include "src/io/hdf5/hdf5.hpp"
#include "src/io/table.hpp"
#include "src/testing/support.hpp"

namespace driftlock::test {
namespace {

Frame small_frame() {
  const std::vector<Digit> list{{35, 151, 137, 9, 0.1F}, {0, 0, 1, 114049, 1023}};
  Digits digits = sort_digits(list);
  digits.labels = {{{0, 0, 2}, {1, 0}}};
  Frame frame{.truth = Truth{{{1, 0.5F, 1, 2, 3, 4, 1}, {-1, 2, 0, 0, 0, 0, 0}},
                             {{0, 35, 151, 1.5F, 2.5F}}},
              .digits = digits};
  frame.conditions.settings.run.bz = 1.0F / 3;
  frame.conditions.settings.processing.threads = 3;
  frame.conditions.calibration.set_gain(7, 1.1F);
  return frame;
}

void save(const Frame& frame, const std::filesystem::path& path) {
  io::OutputFile file(path);
  io::write_frame(frame, file);
  file.commit();
}

TEST(FrameFile, ReadsBackWhatWasWrittenButForTheProcessingSettings) {
  const TemporaryFolder folder;
  const Frame written = small_frame();
  save(written, folder / "frame");
  const Frame read = io::read_frame(folder / "frame");
  EXPECT_EQ(read.truth->host(), written.truth->host());
  EXPECT_EQ(io::content_hash({io::table_of(read.digits->host())}),
            io::content_hash({io::table_of(written.digits->host())}));
  EXPECT_EQ(read.conditions.settings.run.bz, 1.0F / 3);
  EXPECT_EQ(read.conditions.settings.processing.threads, 0);
  EXPECT_TRUE(read.conditions.calibration.gain_code == written.conditions.calibration.gain_code);
  EXPECT_FALSE(read.clusters);
  EXPECT_FALSE(
      io::read_frame(folder / "frame", {.digit_labels = false}).digits->host().labels.present());
}

TEST(FrameFile, ADamagedFileIsRefusedOrUnharmed) {
  const TemporaryFolder folder;
  Frame frame = small_frame();
  frame.conditions.calibration = {};
  save(frame, folder / "good.h5");
  const std::string good = read_file(folder / "good.h5");
  EXPECT_THAT(
      refusal([&] { io::read_frame(folder.write("cut.h5", good.substr(0, good.size() - 1))); }),
      AllOf(HasSubstr("cut.h5"), HasSubstr("truncated")));

  int refused = 0;
  for (std::size_t i = 0; i < good.size(); i += 37) {
    std::string bad = good;
    bad[i] = static_cast<char>(bad[i] ^ 4);
    try {
      save(io::read_frame(folder.write("bad.h5", bad)), folder / "again.h5");
      EXPECT_TRUE(read_file(folder / "again.h5") == good) << "byte " << i << " was misread";
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(FrameFile, ForeignFilesAndValuesThatDoNotFitAreRefused) {
  namespace h5 = io::hdf5;
  const TemporaryFolder folder;
  const auto fault = [&](const char* format, const char* version, std::uint32_t pad) {
    {
      const h5::Handle file = h5::create_file(folder / "made.h5");
      h5::write_text(file, "format", format);
      h5::write_text(file, "format_version", version);
      const h5::Handle group = h5::create_group(file, "digits");
      const std::uint32_t one = 1;
      for (const std::string name : {"sector", "row", "pad", "time", "adc"}) {
        h5::write_column<std::uint32_t>(group, name, {name == "pad" ? &pad : &one, 1}, "");
      }
    }
    return refusal([&] { io::read_frame(folder / "made.h5"); });
  };
  EXPECT_THAT(fault("other", "1", 1), HasSubstr("not a driftlock timeframe file"));
  EXPECT_THAT(fault("driftlock-timeframe", "4", 1), HasSubstr("format version '4'"));
  EXPECT_THAT(fault("driftlock-timeframe", "1", 256),
              HasSubstr("digits/pad holds a value that does not fit"));
}

TEST(FrameFile, IsKnownByItsContentUnderAnyName) {
  const TemporaryFolder folder;
  save(small_frame(), folder / "frame.h5");
  EXPECT_TRUE(io::is_hdf5(folder.write("frame.data", read_file(folder / "frame.h5"))));
  EXPECT_FALSE(io::is_hdf5(folder.write("digits.data", "sector,row,pad,time,adc\n")));
  EXPECT_FALSE(io::is_hdf5(folder.write("empty.data", "")));
  EXPECT_FALSE(io::is_hdf5(folder / "missing.data"));
}

TEST(OutputFile, TakesTheOldFilesPlaceOnlyOnCommit) {
  const TemporaryFolder folder;
  const auto path = folder.write("out", "old");
  std::filesystem::create_symlink("out", folder / "link");
  {
    io::OutputFile abandoned(path);
    abandoned.stream() << "half" << std::flush;
  }
  EXPECT_EQ(read_file(path), "old");
  io::OutputFile file(folder / "link");
  file.stream() << "new";
  file.commit();
  EXPECT_EQ(read_file(path), "new");
  EXPECT_THAT(folder.names(), ElementsAre("link", "out"));
  EXPECT_THAT(refusal([&] { const io::OutputFile nowhere(folder / "no/such"); }),
              HasSubstr("No such file"));
}

}  // namespace
}  // namespace driftlock::test
