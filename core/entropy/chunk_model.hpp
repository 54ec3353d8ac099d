#pragma once

// The sequence of symbols in a chunk.

#include <driftlock/core/entropy/chunk_layout.hpp>
#include <driftlock/core/entropy/contexts.hpp>
#include <driftlock/core/entropy/numbers.hpp>

namespace driftlock::entropy {

/// A walk through one chunk. `Columns` is a CompressedWriter if the coder decodes, and else a
/// CompressedReader. Nothing outside the chunk's part of them is written, whatever is decoded.
template <class Coder, class Columns>
class ChunkModel : Numbers<Coder> {
  using Base = Numbers<Coder>;
  using Base::coder_, Base::last_symbol_, Base::sound_, Base::load, Base::store, Base::number;

 public:
  /// `cluster_start` counts the attached clusters first.
  DRIFTLOCK_FORMULA ChunkModel(Coder& coder, const Columns& columns, const ChunkLayout& layout,
                               std::uint32_t chunk, ConstSpan<std::uint32_t> cluster_start)
      : Base(coder),
        columns_(columns),
        layout_(layout),
        of_chains_(chunk < layout.chain_chunks),
        shapes_(of_chains_ ? columns.attached : columns.unattached),
        next_group_(layout.first_of(chunk)),
        end_group_(layout.end_of(chunk)),
        next_(cluster_start[chunk] - (of_chains_ ? 0 : layout.attached)),
        group_end_(next_),
        chunk_end_(next_ + cluster_start[chunk + 1] - cluster_start[chunk]),
        contexts_(layout.rich, of_chains_) {}

  /// Moves to the next cluster, through the start of its chain or row. False at the end.
  DRIFTLOCK_FORMULA bool advance() {
    has_step_ = of_chains_ && next_ < group_end_;
    while (next_ == group_end_) [[unlikely]] {
        if (next_group_ == end_group_ || !open_group()) return false;
      }
    at_ = next_++;
    return true;
  }
  /// At the end: whether all that was decoded fits the directory and the detector.
  [[nodiscard]] DRIFTLOCK_FORMULA bool is_sound() const { return sound_ && next_ == chunk_end_; }

  // The parts of a cluster, in order. Each needs the symbols of the one before.

  DRIFTLOCK_FORMULA void code_flags() {
    load_symbols();
    if (has_step_ &&
        ((load(columns_.row_step, step()) ^ 1) | load(columns_.sector_step, step())) != 0)
      s_.flags |= kUnusualStep;
    s_.flags = coder_.symbol(Field::kFlags, contexts_.of_flags(), s_.flags);
    if (!has_step_) return;
    row_ = (layout_.differences ? row_ : 0) + code_step();
    contexts_.set_row(row_ -= row_ >= kRows ? kRows : 0);
  }
  DRIFTLOCK_FORMULA void code_total() {
    s_.total = coder_.symbol(Field::kTotal, contexts_.of_total(s_), s_.total);
  }
  DRIFTLOCK_FORMULA void code_widths() {
    s_.pad_width = coder_.symbol(Field::kPadWidth, contexts_.of_pad_width(s_), s_.pad_width);
    s_.time_width = coder_.symbol(Field::kTimeWidth, contexts_.of_time_width(s_), s_.time_width);
  }
  DRIFTLOCK_FORMULA void code_peak() {
    constexpr std::uint32_t kOffset = 2;  // Keeps the rare peak above its total beside the others.
    const std::uint32_t below = coder_.symbol(Field::kPeak, contexts_.of_peak(s_),
                                              (s_.total + kOffset - s_.peak) % kSymbols);
    s_.peak = (s_.total + kOffset - below) % kSymbols;
    (s_.flags & kHasTails) == 0 ? finish_shape<false>() : finish_shape<true>();
  }
  DRIFTLOCK_FORMULA void code_position() {
    if (has_step_) [[likely]] {
      this->template near<16>(Field::kPadResidual, contexts_.of_pad_residual(s_),
                              columns_.pad_residual, step());
      const std::uint32_t pad_symbol = last_symbol_;
      this->template near<24>(Field::kTimeResidual, contexts_.of_time_residual(s_),
                              columns_.time_residual, step());
      contexts_.learn_residuals(pad_symbol, last_symbol_);
    } else if (!of_chains_) {
      this->template near<16>(Field::kPadDifference, kPadDifference, columns_.pad_difference, at_);
      this->template near<24>(Field::kTimeDifference, kTimeDifference + size_class_,
                              columns_.time_difference, at_);
      return;
    }
    contexts_.learn(s_);
  }

 private:
  /// A chain's first cluster has none.
  [[nodiscard]] DRIFTLOCK_FORMULA std::uint32_t step() const { return at_ - next_group_; }

  DRIFTLOCK_FORMULA bool open_group() {
    const std::uint32_t i = next_group_++;
    const Columns& c = columns_;
    const std::uint32_t count =
        of_chains_
            ? number(Field::kChainStart, kChainLength, c.chain_length, i, kMaxChainLength + 1)
            : number(Field::kRowCount, kRowCount + size_class_, c.row_count, i, kNoIndex);
    // Each later chain of the chunk needs a cluster too. `open` has seen to the earlier chunks.
    sound_ &=
        std::uint64_t{count} + (of_chains_ ? end_group_ - next_group_ : 0) <= chunk_end_ - next_ &&
        (count > 0 || !of_chains_);
    if (!sound_) return false;
    group_end_ = next_ + count;
    size_class_ = at_most(bit_length(count), 15);
    row_ = i % kRows;
    if (of_chains_) {
      this->template near<8>(Field::kChainStart, kChainCurvature, c.chain_curvature, i, 127);
      row_ = number(Field::kChainStart, kChainRow, c.chain_row, i, kRows);
      sector_ =
          this->template near<8>(Field::kChainStart, kChainSector, c.chain_sector, i, sector_);
      time_ = this->template near<24>(Field::kChainStart, kChainTime, c.chain_time, i, time_);
      number(Field::kChainStart, kChainPad, c.chain_pad, i, 1U << 16);
      sound_ &= sector_ < kSectors;
    }
    contexts_ = Contexts(layout_.rich, of_chains_);
    contexts_.set_row(row_);
    return true;
  }

  DRIFTLOCK_FORMULA void load_symbols() {
    if constexpr (Coder::kDecodes) return;
    const std::uint32_t flags = shapes_.flags[at_];
    const std::uint32_t total = shapes_.qtot[at_];
    const std::uint32_t peak = shapes_.qmax[at_];
    const std::uint32_t pad_width = shapes_.sigma_pad[at_];
    const std::uint32_t time_width = shapes_.sigma_time[at_];
    const bool has_tails =
        (flags >> 4 | ChargeScale::tail_mark(total) | ChargeScale::tail_mark(peak) |
         WidthScale::tail_mark(pad_width) | WidthScale::tail_mark(time_width)) != 0;
    s_ = {(flags & kLowFlags) | (has_tails ? kHasTails : 0), ChargeScale::symbol_of(total),
          WidthScale::symbol_of(pad_width), WidthScale::symbol_of(time_width),
          ChargeScale::symbol_of(peak)};
  }

  /// Returns the row step.
  DRIFTLOCK_FORMULA std::uint32_t code_step() {
    if ((s_.flags & kUnusualStep) != 0) [[unlikely]] {
      number(Field::kStep, kSectorStep, columns_.sector_step, step(), kSectors);
      return number(Field::kStep, kRowStep, columns_.row_step, step(), kRows);
    }
    store(columns_.row_step, step(), 1);
    store(columns_.sector_step, step(), 0);
    return 1;
  }

  template <bool kTails>
  DRIFTLOCK_FORMULA void finish_shape() {
    const std::uint32_t high_flags =
        kTails ? coder_.bits(Field::kFlags, 4, load(shapes_.flags, at_) >> 4) : 0;
    store(shapes_.flags, at_, (s_.flags & kLowFlags) | high_flags << 4);
    finish_field<kTails, ChargeScale>(Field::kTotal, s_.total, shapes_.qtot);
    finish_field<kTails, ChargeScale>(Field::kPeak, s_.peak, shapes_.qmax);
    finish_field<kTails, WidthScale>(Field::kPadWidth, s_.pad_width, shapes_.sigma_pad);
    finish_field<kTails, WidthScale>(Field::kTimeWidth, s_.time_width, shapes_.sigma_time);
  }
  template <bool kTails, class AnyScale, class T>
  DRIFTLOCK_FORMULA void finish_field(Field field, std::uint32_t symbol, const Span<T>& column) {
    store(column, at_,
          kTails ? this->template with_tail<AnyScale>(field, symbol, load(column, at_))
                 : AnyScale::value_of(symbol));
  }

  const Columns& columns_;
  const ChunkLayout layout_;
  const bool of_chains_;
  const decltype(Columns::attached) shapes_;
  std::uint32_t next_group_, end_group_;                 // Chains or rows.
  std::uint32_t next_, group_end_, chunk_end_, at_ = 0;  // Clusters.
  std::uint32_t row_ = 0, sector_ = 0, time_ = 0, size_class_ = 0;
  bool has_step_ = false;
  Contexts contexts_;
  ShapeSymbols s_{};
};

/// Codes the current cluster of each model. With several, a processor works on one while it waits
/// for another.
template <class... Models>
DRIFTLOCK_FORMULA void code_clusters(Models&... models) {
  (models.code_flags(), ...);
  (models.code_total(), ...);
  (models.code_widths(), ...);
  (models.code_peak(), ...);
  (models.code_position(), ...);
}

/// Returns whether what was decoded is sound.
template <class Coder, class Columns>
DRIFTLOCK_FORMULA bool code_chunk(Coder& coder, const Columns& columns, const ChunkLayout& layout,
                                  std::uint32_t chunk, ConstSpan<std::uint32_t> cluster_start) {
  ChunkModel<Coder, Columns> model(coder, columns, layout, chunk, cluster_start);
  while (model.advance()) code_clusters(model);
  return model.is_sound();
}

}  // namespace driftlock::entropy
