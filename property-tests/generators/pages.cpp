#include "property-tests/generators/pages.hpp"

#include <driftlock/core/detectors/alice.hpp>
#include <driftlock/properties/draw.hpp>

#include <span>
#include <sstream>

namespace driftlock::gen {
namespace {

using Bytes = std::vector<std::uint8_t>;

void put_word(Bytes& bytes, std::size_t at, std::size_t word) {
  bytes.resize(std::max(bytes.size(), at + 2));
  bytes[at] = word % 256;
  bytes[at + 1] = word / 256;
}

/// Draws the blocks of one page, as docs/raw-pages.md describes them.
class BlockWriter {
 public:
  explicit BlockWriter(SmallPage& page)
      : page_(page), out_(page.payload), layout_(stream_layouts()[page.stream]) {}

  void add_block() {
    page_.last_block = out_.size();
    const int crossing = 8 * page_.blocks++ + between(0, 7);
    if (page_.version <= 2) add_rows();
    if (page_.version == 3) add_card(crossing);
    if (page_.version == 4) add_cards(crossing);
  }

 private:
  void add_values(int bytes) {
    for (int i = 0; i < bytes; ++i) out_.push_back(37 * out_.size());
  }
  int add_mask() {
    const auto mask = static_cast<std::uint8_t>(one_of({0, 0, 1, 128, 255, between(0, 255)}));
    out_.push_back(mask);
    page_.samples += std::popcount(mask);
    return std::popcount(mask);
  }
  std::uint32_t card(bool last) const {
    return layout_.first_card + (last ? layout_.cards - 1 : 0);
  }

  void add_rows() {
    out_.resize(round_up(out_.size(), 2));
    const std::size_t start = out_.size();
    const std::uint32_t last = layout_.rows - 1;
    const auto rows = one_of<std::vector<std::uint32_t>>({{}, {0}, {last}, {0, 1, last}});
    std::size_t mask = page_.stream % 2 << 15;
    for (const std::uint32_t row : rows) mask |= 1U << row;
    put_word(out_, start, mask);
    out_.resize(start + 2 * std::max<std::size_t>(rows.size(), 1));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (i > 0) put_word(out_, start + 2 * i, kRowPayloadStart + out_.size());
      // One run at each end of the row, or two that touch.
      const int length = between(1, 3);
      const int second =
          one_of({length, static_cast<int>(row_geometry()[layout_.first_row + rows[i]].pads) - 1});
      for (const int byte : {2, 0, length, second, length + 1}) out_.push_back(byte);
      page_.samples += length + 1;
      add_values(((length + 1) * (page_.version == 1 ? 10 : 12) + 7) / 8);
    }
  }

  void add_card(int crossing) {
    const bool empty = chance(40);
    int samples = 0;
    for (int group = 0; group < 10; ++group) {
      if (empty) out_.push_back(0);
      if (!empty) samples += add_mask();
    }
    put_word(out_, out_.size(), crossing | (samples + 9) / 10 << 12);
    for (const std::uint32_t byte : {0U, card(chance(50)), 0U, 0xFCU}) out_.push_back(byte);
    add_values((samples + 9) / 10 * 16);
  }

  void add_cards(int crossing) {
    const int cards = between(0, 2);
    put_word(out_, out_.size(), cards | crossing << 4);
    int samples = 0;
    for (int i = 0; i < cards; ++i) {
      const unsigned present = one_of({0U, 1U, 0x200U, 0x181U, 0x3FFU});
      out_.push_back(card(i > 0) | (present == 0x3FF ? 32 : present >> 8 << 6));
      if (present != 0x3FF) out_.push_back(present % 256);
      for (int group = 0; group < std::popcount(present); ++group) samples += add_mask();
    }
    add_values((3 * samples + 1) / 2);
  }

  SmallPage& page_;
  Bytes& out_;
  StreamLayout layout_;
};

/// `counter` is the page's place in its stream.
void append_page(const SmallPage& page, std::size_t counter, bool continues,
                 HostArray<std::byte>& file) {
  constexpr std::array<std::size_t, 4> kLinks{kRowLink, kRowLink, 21, 22};
  Bytes descriptor{static_cast<std::uint8_t>(page.version), static_cast<std::uint8_t>(page.blocks)};
  put_word(descriptor, 2, page.stream / 2);
  put_word(descriptor, 6, page.samples);
  if (page.version > 2) {
    put_word(descriptor, 8, page.version == 4 ? kTransportHeaderBytes + page.first_block : 0);
    put_word(descriptor, 10, page.blocks);
    put_word(descriptor, 12, continues ? 4 : 0);
    put_word(descriptor, 14, 0xFD00);
  }
  Bytes bytes{6, kTransportHeaderBytes};
  put_word(bytes, 2, 64 * page.stream + kLinks.at(page.version - 1));
  put_word(bytes, 36, counter);
  bytes.resize(kTransportHeaderBytes);
  for (const Bytes& part : page.version == 4 ? std::array{page.payload, descriptor}
                                             : std::array{descriptor, page.payload})
    bytes.insert(bytes.end(), part.begin(), part.end());
  put_word(bytes, 10, bytes.size());
  bytes.resize(kPageBytes);
  for (const std::uint8_t byte : bytes) file.push_back(std::byte{byte});
}

}  // namespace

SmallPage draw_small_page(int version) {
  SmallPage page{version, static_cast<std::size_t>(between(0, kStreamsPerSector - 1))};
  BlockWriter writer(page);
  for (int blocks = between(1, 3); blocks > 0; --blocks) writer.add_block();
  return page;
}

HostArray<std::byte> bytes_of(SmallPage page, std::size_t continued_bytes, int later_blocks) {
  HostArray<std::byte> file;
  const auto cut = page.payload.end() - static_cast<std::ptrdiff_t>(continued_bytes);
  SmallPage rest{page.version, page.stream, {cut, page.payload.end()}, later_blocks};
  rest.first_block = later_blocks > 0 ? continued_bytes : 0;
  for (int i = 0; i < 2 * later_blocks; ++i) rest.payload.push_back(0);
  page.payload.erase(cut, page.payload.end());
  append_page(page, 0, continued_bytes > 0, file);
  if (continued_bytes > 0) append_page(rest, 1, false, file);
  return file;
}

std::pair<HostArray<std::byte>, io::PagesWritten> pages_of(const Digits& digits) {
  std::ostringstream out;
  const io::PagesWritten written = io::write_pages(digits, out);
  const auto bytes = std::as_bytes(std::span(out.view()));
  return {{bytes.begin(), bytes.end()}, written};
}

}  // namespace driftlock::gen
