#include "src/io/csv/csv_tables.hpp"
#include "src/testing/support.hpp"

#include <zlib.h>

#include <sstream>

namespace driftlock::test {
namespace {

constexpr std::string_view kClean = "sector,row,pad,time,adc\n0,1,2,3,4.5\n35,151,137,114049,0.1\n";

std::string as_csv(const std::filesystem::path& path) {
  std::ostringstream out;
  io::write_csv(io::table_of(io::read_csv_frame(path).digits->host()), out);
  return out.str();
}

std::string refusal_of(const std::string& name, std::string_view content) {
  const TemporaryFolder folder;
  return refusal([&] { io::read_csv_frame(folder.write(name, content)); });
}

TEST(DigitCsv, FilesAsPeopleSaveThemGiveTheCleanResult) {
  const TemporaryFolder folder;
  const auto expect_clean = [&](std::string_view content) {
    EXPECT_EQ(as_csv(folder.write("digits.csv", content)), kClean) << content;
  };
  expect_clean(kClean);
  expect_clean("\xEF\xBB\xBFsector,row,pad,time,adc\r\n35,151,137,114049,0.1\r\n0,1,2,3,4.5");
  expect_clean("sector,row,pad,time,adc\r0,1,2,3,4.5\r35,151,137,114049,0.1\r");
  expect_clean(
      "Run 7, digits\n7;2024-03-05;13.6 TeV;5 kG;1\n\nSector; Row ;PAD;Time;ADC\n"
      "0;1;2;3;4,5\n;;;;\n35;151;137;114049;0,1\n\n");
  expect_clean(
      "adc\tnote\ttime\tpad\trow\tsector\n"
      "4.5\t5\" pipe\t3\t2\t1\t0\n1e-1\t\t114049\t137\t151\t35\n");
  expect_clean(
      "\"sector\",\"row\",\"pad\",\"time\",\"adc\",note\n"
      "\"0\",1,2,3,\"4,5\",\"a,\n\nb\"\n35,151,137,114049,.1,\n");
  expect_clean("# sector,row,pad,time,adc\n0.0,1.0,2.0,3.0,4.5\n3.5e+01,151,137,114049,+0.1\n");
}

TEST(DigitCsv, BadLinesAreNamedWithTheirCause) {
  const auto with = [](const char* line) {
    return refusal_of("d.csv", std::string(kClean) + line);
  };
  EXPECT_THAT(
      with("0,1,2,3,9\n"),
      HasSubstr(
          "d.csv, line 4: duplicate digit: sector 0, row 1, pad 2, time bin 3 is also on line 2"));
  EXPECT_THAT(with("0,0,66,3,9\n"),
              HasSubstr("line 4: pad 66 is outside row 0, which has pads 0 to 65"));
  EXPECT_THAT(with("0,0,6,3,nan\n"), HasSubstr("line 4: the charge is NaN"));
  EXPECT_THAT(with("0,0,6,3,-1\n"), HasSubstr("the charge is -1"));
  EXPECT_THAT(with("36,0,6,3,1\n"), HasSubstr("sector 36 is outside 0 to 35"));
  EXPECT_THAT(with("0,0,6,-3,1\n"), HasSubstr("time -3 is outside"));
  EXPECT_THAT(with("0,0,6.5,3,1\n"), HasSubstr("pad is '6.5'"));
  EXPECT_THAT(with("0,0,6,3,\n"), HasSubstr("adc is ''"));
  EXPECT_THAT(with("0,0,6,3,4,5\n"), HasSubstr("6 values where the header has 5"));
  EXPECT_THAT(with("0,0,6,3,\"1,023\"\n"), HasSubstr("may group thousands"));
  EXPECT_THAT(with("0,0,6"), HasSubstr("seems to be truncated"));
  EXPECT_THAT(with("\"0,0,6\n"), HasSubstr("line 4: a quote is never closed"));
  EXPECT_THAT(refusal_of("d.csv", "a,b\n1,2\n"),
              HasSubstr("no header line names the columns 'sector,row,pad,time,adc'"));
  EXPECT_THAT(refusal_of("d.csv", "sector,row,pad,time,adc,adc\n"),
              HasSubstr("two columns are named 'adc'"));
  EXPECT_THAT(refusal_of("d.csv", ""), HasSubstr("the file is empty"));
  const std::string utf16{'\xFF', '\xFE', 's', '\0', 'e', '\0', 'c', '\0'};
  EXPECT_THAT(refusal_of("d.csv", utf16), HasSubstr("d.csv: it is not UTF-8 text"));
  EXPECT_THAT(refusal_of("d.csv", std::string(2000000, 'x')),
              HasSubstr("line 1: the line is longer"));
}

TEST(DigitCsv, NoRecordIsMergedMovedOrSwallowed) {
  const auto with = [](const std::string& name, const std::string& first, const std::string& last) {
    return refusal_of("d.csv", "sector,row,pad,time,adc," + name + "\n0,0,1,1,5," + first +
                                   "\n0,0,2,1,5," + last + "\n");
  };
  for (const char* name : {"Event", "evtNo", "run_id", "TF", "iEvent"})
    EXPECT_THAT(with(name, "1", "2"), HasSubstr("changes from '1' to '2'"));
  EXPECT_THAT(with("side", "A", "C"), HasSubstr("line 3: sector 0 is not on side C"));
  EXPECT_THAT(with("note", "\"open", "closed\""), HasSubstr("line 2: a quote is never closed"));
  EXPECT_THAT(with("labels", "1", "1.5"), HasSubstr("'1.5' is not the index"));
}

TEST(DigitCsv, LabelsAreReadAsPandasAndRWriteThem) {
  const TemporaryFolder folder;
  EXPECT_EQ(as_csv(folder.write("d.csv",
                                "sector,row,pad,time,adc,labels,event\n0,0,4,1e+05,1e-60,NA,7\n"
                                "0,0,3,1,5,\"[3, 1]\",7\n0,0,2,1,5,1e+05,7\n0,0,1,1,5,2.0,7\n")),
            "sector,row,pad,time,adc,labels\n"
            "0,0,1,1,5,2\n0,0,2,1,5,100000\n0,0,3,1,5,3 1\n0,0,4,100000,0,\n");
}

TEST(TruthCsv, EveryColumnReadsBack) {
  const TemporaryFolder folder;
  const Truth truth{
      {{1, 0.5F, 1, 2, 3, 4, 1, 5, 6, -13, 0, {7, 8, 9, 10, 11, 12}, 0, 1, 13, 14}, {0, 1}},
      {{0, 35, 151, 1.5F, 2.5F}}};
  std::vector<std::filesystem::path> files;
  for (const io::Table& table : io::tables_of(truth)) {
    std::ostringstream out;
    io::write_csv(table, out);
    files.push_back(folder.write(table.name, out.view()));
  }
  EXPECT_EQ(io::read_truth_csv(files[0], files[1]), truth);
}

TEST(DigitCsv, CompressedFilesAreReadWholeOrRefused) {
  const TemporaryFolder folder;
  gzFile file = gzopen((folder / "digits.gz").c_str(), "wb");
  gzwrite(file, kClean.data(), kClean.size());
  gzclose(file);
  EXPECT_EQ(as_csv(folder / "digits.gz"), kClean);
  const std::string gzip = read_file(folder / "digits.gz");
  EXPECT_THAT(refusal_of("cut.gz", gzip.substr(0, gzip.size() - 3)),
              HasSubstr("cut.gz: the file is truncated"));

  const std::string zstd = read_file(source_path("fixtures/o2/isolated/digits.csv.zst"));
  for (const std::size_t size : {std::size_t{9}, zstd.size() / 2, zstd.size() - 1}) {
    EXPECT_THAT(refusal_of("cut.zst", zstd.substr(0, size)),
                HasSubstr("cut.zst: the file is truncated"));
  }
}

TEST(CalibrationCsv, ListsGainsAndDeadPads) {
  const TemporaryFolder folder;
  const Calibration read = io::read_calibration_csv(
      folder.write("c.csv", "sector,row,pad,gain,dead\n1,1,2,2,0\n0,0,5,1,1\n"));
  EXPECT_EQ(read.gain_code[14560 + 66 + 2], 16384);
  EXPECT_EQ(read.dead[5], 1);
  EXPECT_EQ(std::count(read.dead.begin(), read.dead.end(), 1), 1);
  EXPECT_THAT(
      refusal([&] {
        io::read_calibration_csv(folder.write("c.csv", "sector,row,pad,gain\n0,0,5,1\n0,0,5,2\n"));
      }),
      HasSubstr("line 3: the pad is listed twice"));
}

TEST(CalibrationCsv, ChangesOnlyWhatItGives) {
  const TemporaryFolder folder;
  Calibration base;
  for (const std::uint32_t pad : {0, 1, 2}) base.set_gain(pad, 2);
  base.set_dead(0);
  const auto read = [&](const char* text) {
    const Calibration c = io::read_calibration_csv(folder.write("c.csv", text), base);
    return std::vector<int>{c.gain_code[0], c.gain_code[1], c.dead[0], c.dead[1]};
  };
  EXPECT_THAT(read("sector,row,pad,gain,error\n0,0,0,1,0.1\n"), ElementsAre(32767, 16384, 1, 0));
  EXPECT_THAT(read("sector,row,pad,dead\n0,0,1,TRUE\n"), ElementsAre(16384, 16384, 1, 1));
  EXPECT_THAT(read("sector,row,pad,gain,dead\n0,0,0,1,False\n0,0,1,NA,True\n"),
              ElementsAre(32767, 16384, 0, 1));
  EXPECT_TRUE(
      io::read_calibration_csv(folder.write("c.csv", "sector,row,pad,gain\n"), base).dead.empty());
}

TEST(CalibrationCsv, ImplausibleGainsAndMisnamedColumnsAreRefused) {
  const TemporaryFolder folder;
  const auto fault = [&](const std::string& names, const std::string& values) {
    const auto path = folder.write("c.csv", "sector,row,pad," + names + "\n0,0,0," + values + "\n");
    return refusal([&] { io::read_calibration_csv(path); });
  };
  EXPECT_THAT(fault("gain", "98.5"), HasSubstr("in percent"));
  EXPECT_THAT(fault("gain", "0.2"), HasSubstr("must be from 0.5 to 5"));
  EXPECT_THAT(fault("gain,dead", "NA,0"), HasSubstr("gain is 'NA'"));
  EXPECT_THAT(fault("gain,masked", "1,True"), HasSubstr("'masked' holds flags"));
  EXPECT_THAT(fault("gian,dead", "1.1,0"), HasSubstr("'gian' would be ignored"));
}

}  // namespace
}  // namespace driftlock::test
