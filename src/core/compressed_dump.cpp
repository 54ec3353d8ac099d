// The text that `export --table compressed` prints, as docs/compression.md describes it.

#include <driftlock/core/compressed.hpp>

#include <fmt/format.h>

#include <ostream>

namespace driftlock {
namespace {

// The lengths of the lines are those of O2's dump.
constexpr std::uint32_t kClustersPerLine = 10;
constexpr std::uint32_t kChainLengthsPerLine = 100;

/// Prints `count` items, `per_line` to a line.
template <class Item>
void print_lines(std::ostream& out, std::uint32_t count, std::uint32_t per_line, Item item) {
  for (std::uint32_t i = 0; i < count; ++i) {
    out << (i % per_line == 0 ? "  " : " ") << item(i);
    if ((i + 1) % per_line == 0 || i + 1 == count) out << '\n';
  }
}

void dump_unattached(const CompressedReader& c, std::ostream& out) {
  out << "unattached: [total, peak, flags, pad difference, time difference, pad width, "
         "time width]\n";
  std::uint32_t first = 0;
  for (std::uint32_t row = 0; row < kGlobalRows; first += c.row_count[row++]) {
    out << describe_row(row) << ":\n";
    print_lines(out, c.row_count[row], kClustersPerLine, [&](std::uint32_t j) {
      const std::uint32_t i = first + j;
      return fmt::format("[{}, {}, {}, {}, {}, {}, {}]", c.unattached.qtot[i], c.unattached.qmax[i],
                         c.unattached.flags[i], c.pad_difference[i], c.time_difference[i],
                         c.unattached.sigma_pad[i], c.unattached.sigma_time[i]);
    });
  }
}

void dump_chains(const CompressedReader& c, std::ostream& out) {
  out << "chains: {code, row, sector, time, pad}, then [row step, sector step, pad residual, "
         "time residual, total, peak, flags, pad width, time width]\n";
  std::uint32_t first = 0;
  for (std::uint32_t chain = 0; chain < c.chain_length.size(); first += c.chain_length[chain++]) {
    out << fmt::format("chain {}: {{{}, {}, {}, {}, {}}}\n", chain, c.chain_curvature[chain],
                       c.chain_row[chain], c.chain_sector[chain], c.chain_time[chain],
                       c.chain_pad[chain]);
    print_lines(out, c.chain_length[chain], kClustersPerLine, [&](std::uint32_t j) {
      const std::uint32_t i = first + j;
      const std::uint32_t step = i - chain - 1;
      const std::string position =
          j == 0 ? ""
                 : fmt::format("{}, {}, {}, {}, ", c.row_step[step], c.sector_step[step],
                               c.pad_residual[step], c.time_residual[step]);
      return fmt::format("[{}{}, {}, {}, {}, {}]", position, c.attached.qtot[i], c.attached.qmax[i],
                         c.attached.flags[i], c.attached.sigma_pad[i], c.attached.sigma_time[i]);
    });
  }
}

}  // namespace

void dump_text(const CompressedClusters& compressed, std::ostream& out) {
  const CompressedReader columns = compressed.columns();
  out << "chains: " << compressed.header().chains << "\nunattached counts:\n";
  print_lines(out, kGlobalRows, kRows, [&](std::uint32_t i) { return columns.row_count[i]; });
  out << "chain lengths:\n";
  print_lines(out, compressed.header().chains, kChainLengthsPerLine,
              [&](std::uint32_t i) { return columns.chain_length[i]; });
  dump_unattached(columns, out);
  dump_chains(columns, out);
}

}  // namespace driftlock
