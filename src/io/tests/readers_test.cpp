// Files as other programs write them, whole and spoiled.

#include "src/testing/program.hpp"

#include <fmt/core.h>

namespace driftlock::test {
namespace {

using Causes = std::vector<std::pair<std::string, std::string>>;

constexpr const char* kConditions =
    " --set 'run.bz=-5;run.lastTimeBin=2000;run.driftPerBin=0.5;run.timeOrigin=1'";

class Readers : public Program {
 protected:
  void SetUp() override {
    succeed(R"(cp "$CASES"/readers/* .; for each in *.tar.zst; do zstd -dcq $each | tar -x; done)");
  }

  [[nodiscard]] std::string digits_of(const std::string& file) const {
    return succeed("driftlock export " + file + " --table digits -o -");
  }

  /// Each file is refused within 10 s of the processor's time and 1 GB.
  void expect_refused(const Causes& causes) const {
#ifdef __SANITIZE_ADDRESS__
    const std::string caps;  // The sanitizer reserves terabytes.
#else
    const std::string caps = "ulimit -t 10; ulimit -v 1000000; ";
#endif
    for (const auto& [file, cause] : causes) {
      const std::string command =
          fmt::format("{}driftlock reco {} --steps clustering --threads 1 -o out.h5", caps, file);
      EXPECT_THAT(output_of(2, command), AllOf(HasSubstr(file), HasSubstr(cause)));
      EXPECT_FALSE(exists(folder_ / "out.h5")) << file;
    }
  }
};

TEST_F(Readers, EveryFormOfH5pyPandasAndRGivesTheSameDigits) {
  int forms = 0;
  for (const std::string& name : folder_.names()) {
    if (!name.starts_with("same_") || name.ends_with(".dat")) continue;
    ++forms;
    EXPECT_EQ(
        digits_of(name),
        "sector,row,pad,time,adc\n0,0,1,5,4.5\n0,0,2,5,0.25\n1,7,3,300,1023\n1,151,137,2000,17\n")
        << name;
  }
  EXPECT_EQ(forms, 22);
  succeed("pzstd -q same_r.csv -o parallel.csv.zst");
  EXPECT_EQ(digits_of("parallel.csv.zst"), digits_of("same_r.csv"));
  const std::string tiny = digits_of("tiny.h5");
  EXPECT_TRUE(digits_of("tiny.intversion.h5") == tiny);
  EXPECT_TRUE(digits_of("tiny.compound.h5") == tiny);
  EXPECT_EQ(report_of("driftlock reco plain.h5 --steps clustering -o out.h5")["counts"]["clusters"],
            313);
}

TEST_F(Readers, Hdf5ValuesThatAreNotThereAreRefused) {
  expect_refused({{"virtual1.h5", "digits/adc: its source adc in moved.h5"},
                  {"virtual_gap.h5", "1 of its values have no source"},
                  {"virtual_blank.h5", "blank in parts.h5: its values were never written"},
                  {"virtual_short.h5", "its source short in parts.h5"},
                  {"virtual_misnamed.h5", "its source ADC in parts.h5"},
                  {"unwritten1.h5", "digits/adc: 6 of its 8 chunks were never written"},
                  {"unwritten.h5", "digits/adc: its values were never written"},
                  {"partly_written.h5", "1 of its 2 chunks were never written"},
                  {"soft_link.h5", "digits/adc, a link to /gone"},
                  {"external_link.h5", "a link to adc in gone.h5"},
                  {"outside_cut.h5", "outside_cut.dat: it has 12 of 16 bytes"},
                  {"outside_gone.h5", "outside_gone.dat: No such file"}});
}

TEST_F(Readers, Hdf5ColumnsThatCannotBeReadExactlyAreRefused) {
  expect_refused({{"negative.h5", "record 1 is -2, not a whole number from 0 to 255"},
                  {"fraction.h5", "record 1 is 5.5"},
                  {"nan.h5", "record 1 is nan"},
                  {"wide.h5", "record 1 is 4294967301"},
                  {"vast.h5", "record 1 is 1e+300"},
                  {"fixed_text.h5", "digits/adc holds text"},
                  {"variable_text.h5", "digits/adc holds text"},
                  {"square.h5", "has the shape (2, 2)"},
                  {"scalar.h5", "has the shape ()"},
                  {"matrix.h5", "digits is an array without names"},
                  {"to_hdf.h5", "store to_records() with h5py"},
                  {"events.h5", "digits/event_id changes from 0 to 1"}});
}

TEST_F(Readers, WhatThisMachinesHdf5LacksIsNamed) {
  EXPECT_THAT(output_of(2, "HDF5_PLUGIN_PRELOAD=:: driftlock info tiny.lzf.h5"),
              AllOf(HasSubstr("the HDF5 filter 'lzf'"), HasSubstr("with gzip")));
  // HDF5 2 reads this file.
  const Outcome newer = shell("driftlock export newer1.h5 --table digits -o -");
  if (newer.status == 0) {
    EXPECT_TRUE(newer.output == digits_of("plain.h5"));
  } else {
    expect_refused({{"newer1.h5", "needs a newer HDF5"}});
  }
}

TEST_F(Readers, OversizedAndCorruptFilesAreRefusedAtOnce) {
  succeed("truncate -s 3G zeros.raw");
  expect_refused({{"huge_calib.h5", "gain_code has 1000000000 values; the limit is 524160"},
                  {"huge_truth.h5", "truth/id has 50000001 values; the limit is 50000000"},
                  {"huge_1e9.h5", "954 of its 954 chunks were never written"},
                  {"dup.csv.zst", "line 3: duplicate digit"},
                  {"quote_80000.csv.zst", "line 2: a quote is never closed"},
                  {"zeros.raw", "page 0: its transport header has version 0"}});
}

TEST_F(Readers, RecordsThatWouldBeMergedDroppedOrClippedAreRefused) {
  expect_refused({{"two_events.csv", "line 11: event changes from '0' to '1'"},
                  {"header_late.csv", "line 1: a record stands above the header"},
                  {"big.csv", "line 6: the charge is 4000, and would be clipped"}});
}

TEST_F(Readers, DigitsOutOfRangeStillOpenButAreNotClustered) {
  expect_refused(
      {{"clipped.h5", "digit 2 (sector 1, row 7, pad 3, time bin 300): the charge is 16000"},
       {"late.h5", "time bin 2001): it lies beyond the last time bin, 2000"}});
  EXPECT_THAT(digits_of("clipped.h5"), HasSubstr("1,7,3,300,16000\n"));
  EXPECT_THAT(output_of(2, "driftlock convert clipped.h5 -o out.raw"), HasSubstr("clipped"));
  folder_.write("late.csv", digits_of("late.h5"));
  const std::string reco = "driftlock reco late.csv --steps clustering -o out.h5";
  EXPECT_THAT(output_of(2, reco + kConditions), HasSubstr("beyond the last time bin, 2000"));
  EXPECT_THAT(output_of(2, reco + " --set run.lastTimeBin=0"),
              HasSubstr("beyond the last time bin, 600"));
}

TEST_F(Readers, PagesThatContradictEachOtherAreRefused) {
  expect_refused({{"page_gap.raw.zst", "page 2 (sector 0, stream 0): its page counter is 3"},
                  {"cut17.raw.zst", "sector 0 has only 17 of its 20 streams"},
                  {"orbit_flipped.raw.zst",
                   "page 0 (sector 0, stream 0): it starts the frame in orbit 74574"}});
  EXPECT_EQ(std::ranges::count(digits_of("orbit.raw.zst"), '\n'), 1 + 2890);
  EXPECT_THAT(digits_of("five_pages.raw.zst"), HasSubstr("\n0,0,"));
}

TEST_F(Readers, LabelsPassThroughCsv) {
  const std::string labelled = " --table digits --labels -o ";
  succeed("driftlock export tiny.h5" + labelled +
          "a.csv; (head -1 a.csv; tail -n +2 a.csv | tac) " +
          "> b.csv; driftlock convert b.csv -o b.h5" + kConditions + "; driftlock export b.h5" +
          labelled + "c.csv; cmp a.csv c.csv");
  EXPECT_THAT(read_file(folder_ / "c.csv"), HasSubstr("adc,labels\n"));
}

TEST_F(Readers, PandasTrueAndFalseAreFlags) {
  succeed(
      "sed 's/True/1/; s/False/0/' bool1.csv > numbers.csv; for each in bool1 numbers; do "
      "driftlock simulate --particles $each.csv -o $each.h5; done; cmp bool1.h5 numbers.h5");
}

TEST_F(Readers, WhatACalibrationFileDoesNotGiveStays) {
  EXPECT_EQ(succeed(R"(
      driftlock simulate --tracks 1 --set 'sim.deadPads=0.05;sim.gainSpread=0.1' -o g.h5 -q
      driftlock reco g.h5 --steps clustering --calibration one_pad.csv -o out.h5 -q
      for each in g out; do driftlock export $each.h5 --table calibration -o $each.csv -q; done
      diff g.csv out.csv | grep '^>' | cut -c 1-13)"),
            "> 0,0,0,1.100\n");
  const std::string reco = "driftlock reco tiny.h5 -o bad.h5 --calibration ";
  EXPECT_THAT(output_of(2, reco + "odd_gains.csv"),
              HasSubstr("line 2: the gain is 0, but must be"));
  EXPECT_THAT(output_of(2, reco + "calib_typo.csv"), HasSubstr("'is_dead' would be ignored"));
}

}  // namespace
}  // namespace driftlock::test
