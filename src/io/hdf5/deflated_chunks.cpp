#include "src/io/hdf5/deflated_chunks.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/current_team.hpp"
#include "src/io/hdf5/storage.hpp"

#include <fmt/core.h>
#include <libdeflate.h>

#include <algorithm>
#include <cstring>

namespace driftlock::io::hdf5 {
namespace {

constexpr int kFastestLevel = 1, kStoringLevel = 0;
/// Bounds the memory of the chunks that wait to be written.
constexpr std::size_t kChunksAtOnce = 64;
/// Less work is not worth waking threads for.
constexpr std::size_t kLeastSharedBytes = 1 << 20;
/// Larger chunks are another program's, and are left to the library.
constexpr std::size_t kMostInflatedValues = 1 << 20;

using ChunkBytes = HostArray<std::byte>;

struct ChunkShape {
  std::size_t values, value_bytes;

  [[nodiscard]] std::size_t bytes() const { return values * value_bytes; }
};

/// A chunk has no values unless the dataset is one-dimensional and stored in chunks.
ChunkShape chunk_shape_of(hid_t dataset, const std::string& action) {
  const std::vector<hsize_t> chunk = chunk_of(dataset);
  return {chunk.size() == 1 ? chunk[0] : 0, H5Tget_size(Handle(H5Dget_type(dataset), action))};
}

/// Gives `work` the size of a value as a constant, so that its loops can be vectorised.
template <class Work>
void with_value_bytes(std::size_t bytes, const Work& work) {
  switch (bytes) {
    case 1: return work(std::integral_constant<std::size_t, 1>());
    case 2: return work(std::integral_constant<std::size_t, 2>());
    case 4: return work(std::integral_constant<std::size_t, 4>());
    default: return work(bytes);
  }
}

/// A shuffled chunk has a plane with the first byte of each value, then one with the second, and so
/// on. These two copy `count` values to and from the start of the planes.
void shuffle_bytes(const std::byte* values, std::size_t count, ChunkShape shape,
                   std::byte* planes) {
  with_value_bytes(shape.value_bytes, [=](auto size) {
    const std::byte* __restrict const from = values;
    std::byte* __restrict const to = planes;
    for (std::size_t i = 0, end = count, plane = shape.values; i < end; ++i) {
      for (std::size_t b = 0; b < size; ++b) to[b * plane + i] = from[i * size + b];
    }
  });
}

void unshuffle_bytes(const std::byte* planes, std::size_t count, ChunkShape shape,
                     std::byte* values) {
  with_value_bytes(shape.value_bytes, [=](auto size) {
    const std::byte* __restrict const from = planes;
    std::byte* __restrict const to = values;
    for (std::size_t i = 0, end = count, plane = shape.values; i < end; ++i) {
      for (std::size_t b = 0; b < size; ++b) to[i * size + b] = from[b * plane + i];
    }
  });
}

ChunkBytes zlib_stream_of(const ChunkBytes& bytes, int level) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  ChunkBytes stream(libdeflate_zlib_compress_bound(compressor.get(), bytes.size()));
  stream.resize(libdeflate_zlib_compress(compressor.get(), bytes.data(), bytes.size(),
                                         stream.data(), stream.size()));
  DRIFTLOCK_CHECK(!stream.empty());
  return stream;
}

/// Noisy values are the slowest to compress and gain the least. A large chunk is therefore
/// compressed only if a sample from all over it shrinks by a third.
bool is_worth_compressing(const ChunkBytes& planes) {
  constexpr std::size_t kPieces = 16, kPieceBytes = 512;
  if (planes.size() < 8 * kPieces * kPieceBytes) return true;
  ChunkBytes sample(kPieces * kPieceBytes);
  for (std::size_t i = 0; i < kPieces; ++i)
    std::memcpy(&sample[i * kPieceBytes], &planes[i * planes.size() / kPieces], kPieceBytes);
  return 3 * zlib_stream_of(sample, kFastestLevel).size() <= 2 * sample.size();
}

/// A column's last chunk is filled up with zeros.
ChunkBytes deflated_chunk(const std::byte* values, std::size_t count, ChunkShape shape) {
  ChunkBytes planes(shape.bytes());
  if (count < shape.values) std::ranges::fill(planes, std::byte{0});
  shuffle_bytes(values, count, shape, planes.data());
  return zlib_stream_of(planes, is_worth_compressing(planes) ? kFastestLevel : kStoringLevel);
}

bool has_deflaters_filters(hid_t dataset, ChunkShape shape, const std::string& action) {
  const Handle creation(H5Dget_create_plist(dataset), action);
  if (H5Pget_nfilters(creation) != 2) return false;
  unsigned shuffled_bytes = 0;
  std::size_t parameters = 1;
  unsigned options = 0;  // One of them leaves the last chunk unfiltered.
  check(H5Pget_chunk_opts(creation, &options), action);
  return H5Pget_filter2(creation, 0, nullptr, &parameters, &shuffled_bytes, 0, nullptr, nullptr) ==
             H5Z_FILTER_SHUFFLE &&
         H5Pget_filter2(creation, 1, nullptr, nullptr, nullptr, 0, nullptr, nullptr) ==
             H5Z_FILTER_DEFLATE &&
         shuffled_bytes == shape.value_bytes && options == 0;
}

}  // namespace

void Deflater::declare_filters(hid_t creation, const std::string& action) {
  check(H5Pset_shuffle(creation), action);
  check(H5Pset_deflate(creation, kFastestLevel), action);
}

void Deflater::write(hid_t dataset, const void* values, std::size_t first, std::size_t count,
                     const std::string& action) {
  const ChunkShape shape = chunk_shape_of(dataset, action);
  DRIFTLOCK_CHECK(shape.values > 0 && first % shape.values == 0);
  for (std::size_t done = 0; done < count; done += kChunksAtOnce * shape.values) {
    std::vector<ChunkBytes> chunks(std::min(kChunksAtOnce, (count - done - 1) / shape.values + 1));
    const auto deflate = [&](std::uint32_t i) {
      const std::size_t at = done + i * shape.values;
      chunks[i] = deflated_chunk(static_cast<const std::byte*>(values) + at * shape.value_bytes,
                                 std::min(shape.values, count - at), shape);
    };
    if (chunks.size() * shape.bytes() < kLeastSharedBytes) {
      for (std::uint32_t i = 0; i < chunks.size(); ++i) deflate(i);
    } else if (is_in_a_team()) {
      for_each_index(chunks.size(), deflate);
    } else {
      team_.run([&] { for_each_index(chunks.size(), deflate); });
    }
    for (std::size_t i = 0; i < chunks.size(); ++i) {
      const hsize_t at = first + done + i * shape.values;
      check(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, &at, chunks[i].size(), chunks[i].data()),
            action);
    }
  }
}

bool read_deflated(hid_t dataset, void* values, std::size_t first, std::size_t count,
                   const std::string& action) {
  const ChunkShape shape = chunk_shape_of(dataset, action);
  if (shape.values == 0 || shape.values > kMostInflatedValues ||
      !has_deflaters_filters(dataset, shape, action))
    return false;
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  ChunkBytes stream;
  ChunkBytes planes(shape.bytes());
  for (hsize_t at = first - first % shape.values; at < first + count; at += shape.values) {
    hsize_t stored_bytes = 0;
    check(H5Dget_chunk_storage_size(dataset, &at, &stored_bytes), action);
    if (stored_bytes == 0 || stored_bytes > 2 * shape.bytes()) return false;
    stream.resize(stored_bytes);
    std::uint32_t skipped_filters = 0;
    check(H5Dread_chunk(dataset, H5P_DEFAULT, &at, &skipped_filters, stream.data()), action);
    if (skipped_filters != 0) return false;
    if (libdeflate_zlib_decompress(inflater.get(), stream.data(), stream.size(), planes.data(),
                                   planes.size(), nullptr) != LIBDEFLATE_SUCCESS) {
      throw InputError(fmt::format(
          "{}: the chunk from value {} on is damaged, as it fails its checksum", action, at));
    }
    const std::size_t from = std::max<std::size_t>(at, first);
    const std::size_t to = std::min<std::size_t>(at + shape.values, first + count);
    unshuffle_bytes(&planes[from - at], to - from, shape,
                    static_cast<std::byte*>(values) + (from - first) * shape.value_bytes);
  }
  return true;
}

}  // namespace driftlock::io::hdf5
