// Reads columns as any program may have stored them.

#include "src/io/hdf5/hdf5.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/interruption.hpp"
#include "src/io/hdf5/deflated_chunks.hpp"
#include "src/io/hdf5/storage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace driftlock::io::hdf5 {
namespace {

constexpr std::size_t kConvertedAtOnce = 1 << 17;

/// "digits" and "adc" for "digits/adc". The first is empty if there is no slash.
std::pair<std::string, std::string> split_path(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos) return {"", path};
  return {path.substr(0, slash), path.substr(slash + 1)};
}

Handle open_object(hid_t file, const std::string& path) {
  std::string action = "cannot open " + path;
  H5L_info_t link{};
  if (H5Lget_info(file, path.c_str(), &link, H5P_DEFAULT) >= 0 && link.type != H5L_TYPE_HARD) {
    std::string value(link.u.val_size, '\0');
    check(H5Lget_val(file, path.c_str(), value.data(), value.size(), H5P_DEFAULT), action);
    const char* other_file = nullptr;
    const char* target = value.c_str();
    if (link.type == H5L_TYPE_EXTERNAL)
      check(H5Lunpack_elink_val(value.data(), value.size(), nullptr, &other_file, &target), action);
    action += fmt::format(", a link to {}", target);
    if (other_file != nullptr) action += fmt::format(" in {}", other_file);
  }
  return {H5Oopen(file, path.c_str(), H5P_DEFAULT), action};
}

bool is_dataset(hid_t object) { return H5Iget_type(object) == H5I_DATASET; }

/// A dataset, or one field of a dataset of records.
class Column {
 public:
  Column(hid_t file, const std::string& path)
      : path_(path), action_("cannot read " + path), dataset_(open(file)) {
    const Handle space(H5Dget_space(dataset_), action_);
    shape_ = shape_of(space);
    axis_ = std::ranges::max_element(shape_) - shape_.begin();
    if (std::ranges::count(shape_, 0) > 0) axis_ = std::ranges::find(shape_, 0) - shape_.begin();
    if (shape_.empty() || std::ranges::count(shape_, 1) + 1 < std::ssize(shape_)) {
      throw InputError(fmt::format("{} has the shape ({}), but a column is one-dimensional", path,
                                   fmt::join(shape_, ", ")));
    }
    const H5T_class_t kind = H5Tget_class(stored_type());
    if (kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM) {
      throw InputError(fmt::format("{} holds {}; store it as integers or floats", path,
                                   kind == H5T_STRING ? "text" : "no plain numbers"));
    }
  }

  [[nodiscard]] hid_t dataset() const { return dataset_; }
  [[nodiscard]] std::size_t size() const { return shape_[axis_]; }

  template <class T>
  void read(Span<T> values, std::size_t first) const {
    if (H5Tequal(stored_type(), native_type<T>()) > 0) {
      if (field_.empty() && read_deflated(dataset_, values.data(), first, values.size(), action_))
        return;
      return read_as(native_type<T>(), values.data(), first, values.size());
    }
    // The library would clip or round without a word. A double holds each value that can fit.
    const std::vector<hsize_t> chunk = chunk_of(dataset_);
    const std::size_t step =
        std::max<std::size_t>(kConvertedAtOnce, chunk.empty() ? 0 : chunk[axis_]);
    HostArray<double> exact;
    for (std::size_t done = 0; done < values.size(); done += exact.size()) {
      exact.resize(std::min(step, values.size() - done));
      read_as(H5T_NATIVE_DOUBLE, exact.data(), first + done, exact.size());
      for (std::size_t i = 0; i < exact.size(); ++i)
        values[done + i] = narrowed<T>(exact[i], first + done + i);
    }
  }

 private:
  Handle open(hid_t file) {
    const auto [table, name] = split_path(path_);
    if (!exists(file, path_)) {
      const bool is_pandas = !table.empty() && exists(file, table) &&
                             H5Aexists(open_object(file, table), "pandas_type") > 0;
      throw InputError(
          path_ + " is missing" +
          (is_pandas ? "; in place of pandas' to_hdf, store to_records() with h5py" : ""));
    }
    if (!table.empty()) {
      if (Handle records = open_object(file, table); is_dataset(records)) {
        field_ = name;
        return records;
      }
    }
    Handle column = open_object(file, path_);
    if (!is_dataset(column)) throw InputError(path_ + " is a group, not a column");
    return column;
  }

  [[nodiscard]] Handle stored_type() const {
    Handle type(H5Dget_type(dataset_), action_);
    if (field_.empty()) return type;
    return {H5Tget_member_type(type, H5Tget_member_index(type, field_.c_str())), action_};
  }

  void read_as(hid_t type, void* data, hsize_t first, hsize_t count) const {
    std::vector<hsize_t> start(shape_.size(), 0);
    std::vector<hsize_t> counts = shape_;
    start[axis_] = first;
    counts[axis_] = count;
    const Handle in_file(H5Dget_space(dataset_), action_);
    check(
        H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, counts.data(), nullptr),
        action_);
    const Handle in_memory(H5Screate_simple(std::ssize(counts), counts.data(), nullptr), action_);
    const Handle record(H5Tcreate(H5T_COMPOUND, H5Tget_size(type)), action_);
    if (!field_.empty()) check(H5Tinsert(record, field_.c_str(), 0, type), action_);
    check(H5Dread(dataset_, field_.empty() ? type : record, in_memory, in_file, H5P_DEFAULT, data),
          action_);
  }

  template <class T>
  [[nodiscard]] T narrowed(double value, std::size_t record) const {
    using Limits = std::numeric_limits<T>;
    const bool is_in_range = value >= static_cast<double>(Limits::lowest()) &&
                             value < static_cast<double>(Limits::max()) + 1;
    if (Limits::is_integer ? is_in_range && value == static_cast<double>(static_cast<T>(value))
                           : is_in_range || !std::isfinite(value)) {
      return static_cast<T>(value);
    }
    throw InputError(fmt::format(
        "{} holds a value that does not fit: record {} is {}, not a {}number from {} to {}", path_,
        record, value, Limits::is_integer ? "whole " : "", Limits::lowest(), Limits::max()));
  }

  std::string path_, action_;
  std::string field_;  // Empty unless the dataset has records.
  Handle dataset_;
  std::vector<hsize_t> shape_;
  std::size_t axis_ = 0;
};

}  // namespace

bool exists(hid_t file, const std::string& path) {
  if (const auto [table, name] = split_path(path); !table.empty()) {
    if (!exists(file, table)) return false;
    if (is_dataset(open_object(file, table)))
      return std::ranges::count(members_of(file, table), name) > 0;
  }
  const htri_t found = H5Lexists(file, path.c_str(), H5P_DEFAULT);
  check(found, "cannot look for " + path);
  return found > 0;
}

std::vector<std::string> members_of(hid_t file, const std::string& table) {
  const std::string action = "cannot list " + table;
  const Handle object = open_object(file, table);
  std::vector<std::string> names;
  if (!is_dataset(object)) {
    const auto add = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
      static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      return 0;
    };
    check(H5Literate(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names), action);
    return names;
  }
  const Handle type(H5Dget_type(object), action);
  if (H5Tget_class(type) != H5T_COMPOUND) {
    throw InputError(table +
                     " is an array without names; it must be a group of columns, or have fields");
  }
  for (int i = 0; i < H5Tget_nmembers(type); ++i) {
    const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type, i), H5free_memory);
    if (name) names.emplace_back(name.get());
  }
  std::ranges::sort(names);
  return names;
}

std::size_t column_size(hid_t file, const std::string& path, std::size_t most) {
  const Column column(file, path);
  if (column.size() > most) {
    throw InputError(fmt::format("{} has {} values; the limit is {}", path, column.size(), most));
  }
  require_stored(column.dataset(), path);
  return column.size();
}

void read_column(hid_t file, const std::string& path, hid_t type, void* data, std::size_t first,
                 std::size_t count) {
  checkpoint();
  const Column column(file, path);
  const auto read_if = [&]<class T>(T /*sample*/) {
    if (type == native_type<T>()) column.read(Span<T>(static_cast<T*>(data), count), first);
    return type == native_type<T>();
  };
  const bool is_read = read_if(std::uint8_t{}) || read_if(std::uint16_t{}) ||
                       read_if(std::uint32_t{}) || read_if(std::int32_t{}) ||
                       read_if(std::uint64_t{}) || read_if(float{});
  DRIFTLOCK_CHECK(is_read);
}

}  // namespace driftlock::io::hdf5
