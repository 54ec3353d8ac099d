#include "src/io/hdf5/storage.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>

namespace driftlock::io::hdf5 {
namespace {

constexpr int kMaxVirtualDepth = 4;
constexpr const char* kAction = "cannot tell how it is stored";

using Name = std::array<char, PATH_MAX>;

void check_storage(hid_t dataset, int depth);

void check_filters(hid_t creation) {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    Name name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    throw InputError(fmt::format(
        "it needs the HDF5 filter {} (number {}), which is not installed; write the file with gzip "
        "or no compression, or set HDF5_PLUGIN_PATH to a folder with the filter's plugin",
        quoted_excerpt(split(name.data(), ';')[0]), filter));
  }
}

void check_chunks(hid_t dataset, hid_t space) {
  const std::vector<hsize_t> shape = shape_of(space);
  const std::vector<hsize_t> chunk = chunk_of(dataset);
  hsize_t needed = 1;
  for (std::size_t i = 0; i < shape.size(); ++i) needed *= (shape[i] - 1) / chunk.at(i) + 1;
  hsize_t written = 0;
  check(H5Dget_num_chunks(dataset, space, &written), kAction);
  if (written >= needed) return;
  throw InputError(fmt::format("{} of its {} chunks were never written", needed - written, needed));
}

/// As in h5py, a relative name starts from the working folder.
void check_external_files(hid_t dataset, hid_t creation, hsize_t values) {
  hsize_t left = values * H5Tget_size(Handle(H5Dget_type(dataset), kAction));
  for (int i = 0; i < H5Pget_external_count(creation) && left > 0; ++i) {
    Name name{};
    off_t offset = 0;
    hsize_t bytes = 0;
    check(H5Pget_external(creation, i, name.size() - 1, name.data(), &offset, &bytes), kAction);
    bytes = std::min(bytes, left);
    left -= bytes;
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(name.data(), error);
    if (!error && size >= offset + bytes) continue;
    throw InputError(fmt::format(
        "its values lie in {}: {}", name.data(),
        error ? error.message() : fmt::format("it has {} of {} bytes", size, offset + bytes)));
  }
}

/// The library looks at an absolute name, then beside the file, and then in the working folder.
std::filesystem::path find_source(hid_t dataset, std::filesystem::path name) {
  Name own{};
  check(H5Fget_name(dataset, own.data(), own.size()) < 0 ? -1 : 0, kAction);
  if (name == ".") return own.data();
  std::error_code ignored;
  if (name.is_absolute() && !std::filesystem::exists(name, ignored)) name = name.filename();
  const auto beside = std::filesystem::path(own.data()).parent_path() / name;
  return std::filesystem::exists(beside, ignored) || !std::filesystem::exists(name, ignored)
             ? beside
             : name;
}

bool leaves(hid_t selection, const std::vector<hsize_t>& shape) {
  if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS) return false;
  std::array<hsize_t, H5S_MAX_RANK> first{};
  std::array<hsize_t, H5S_MAX_RANK> last{};
  check(H5Sget_select_bounds(selection, first.data(), last.data()), kAction);
  return !std::equal(shape.begin(), shape.end(), last.begin(), std::greater());
}

void check_source(hid_t dataset, hid_t creation, std::size_t index, hssize_t values, int depth) {
  Name file_name{};
  Name path{};
  H5Pget_virtual_filename(creation, index, file_name.data(), file_name.size() - 1);
  H5Pget_virtual_dsetname(creation, index, path.data(), path.size() - 1);
  in_context(fmt::format("its source {} in {}", path.data(), file_name.data()), [&] {
    const Handle file = open_file(find_source(dataset, file_name.data()));
    const Handle source(H5Dopen2(file, path.data(), H5P_DEFAULT), "cannot open it");
    const Handle space(H5Dget_space(source), kAction);
    const Handle wanted(H5Pget_virtual_srcspace(creation, index), kAction);
    if (H5Sget_simple_extent_npoints(space) < values || leaves(wanted, shape_of(space)))
      throw InputError("it is shorter than the part that is taken from it");
    check_storage(source, depth + 1);
  });
}

void check_sources(hid_t dataset, hid_t creation, hid_t space, int depth) {
  if (depth == kMaxVirtualDepth) throw InputError("virtual datasets are nested too deeply");
  std::size_t count = 0;
  check(H5Pget_virtual_count(creation, &count), kAction);
  const Handle uncovered(H5Scopy(space), kAction);
  const std::vector<hsize_t> shape = shape_of(space);
  const std::vector<hsize_t> origin(shape.size(), 0);
  check(
      H5Sselect_hyperslab(uncovered, H5S_SELECT_SET, origin.data(), nullptr, shape.data(), nullptr),
      kAction);
  for (std::size_t i = 0; i < count; ++i) {
    const Handle part(H5Pget_virtual_vspace(creation, i), kAction);
    check_source(dataset, creation, i, H5Sget_select_npoints(part), depth);
    if (H5Sget_select_type(part) == H5S_SEL_ALL) {
      check(H5Sselect_none(uncovered), kAction);
    } else if (H5Sget_select_npoints(uncovered) > 0) {
      check(H5Smodify_select(uncovered, H5S_SELECT_NOTB, part), kAction);
    }
  }
  if (const hssize_t left = H5Sget_select_npoints(uncovered); left != 0)
    throw InputError(fmt::format("it is virtual, and {} of its values have no source", left));
}

void check_storage(hid_t dataset, int depth) {
  const Handle space(H5Dget_space(dataset), kAction);
  const hssize_t values = H5Sget_simple_extent_npoints(space);
  if (values == 0) return;
  const Handle creation(H5Dget_create_plist(dataset), kAction);
  const H5D_layout_t layout = H5Pget_layout(creation);
  if (layout == H5D_VIRTUAL) return check_sources(dataset, creation, space, depth);
  if (H5Pget_external_count(creation) > 0) return check_external_files(dataset, creation, values);
  if (layout == H5D_CHUNKED) {
    check_chunks(dataset, space);
    check_filters(creation);
  } else if (H5Dget_storage_size(dataset) == 0) {
    throw InputError("its values were never written");
  }
}

}  // namespace

std::vector<hsize_t> shape_of(hid_t space) {
  std::vector<hsize_t> shape(std::max(H5Sget_simple_extent_ndims(space), 0));
  check(H5Sget_simple_extent_dims(space, shape.data(), nullptr), kAction);
  return shape;
}

std::vector<hsize_t> chunk_of(hid_t dataset) {
  const Handle creation(H5Dget_create_plist(dataset), kAction);
  if (H5Pget_layout(creation) != H5D_CHUNKED) return {};
  std::vector<hsize_t> chunk(H5S_MAX_RANK);
  chunk.resize(std::max(H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data()), 0));
  return chunk;
}

void require_stored(hid_t dataset, const std::string& name) {
  in_context(name, [&] { check_storage(dataset, 0); });
}

}  // namespace driftlock::io::hdf5
