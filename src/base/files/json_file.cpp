#include "src/base/files/json_file.hpp"

#include "src/base/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace driftlock::io {
namespace {

/// Puts together what the library's parser finds. The library's own builder has no limits, and
/// takes quadratic time for a long object, or for a long list if it is given a callback.
class Builder final : public Json::json_sax_t {
 public:
  explicit Builder(RepeatedKey repeated) : repeated_(repeated) {}

  Json result() && { return std::move(open_.front().values.front()); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t& value) override { return add(value); }

  bool start_array(std::size_t /*size*/) override {
    if (open_.size() > kMaxJsonDepth)
      throw InputError(fmt::format("it is nested too deeply; the limit is {}", kMaxJsonDepth));
    open_.emplace_back();
    return true;
  }
  bool end_array() override { return add(close().values); }

  bool start_object(std::size_t size) override { return start_array(size); }
  bool key(string_t& name) override {
    open_.back().keys.push_back(name);
    return true;
  }
  bool end_object() override {
    Members members = close();
    const std::vector<bool> is_repeat = repeats_among(members.keys);
    Json::object_t object;
    object.reserve(members.keys.size());
    for (std::size_t i = 0; i < members.keys.size(); ++i) {
      if (!is_repeat[i]) {
        object.emplace_back(std::move(members.keys[i]), std::move(members.values[i]));
      } else if (repeated_ == RepeatedKey::kRefuse) {
        throw InputError("the key " + quoted_excerpt(members.keys[i]) + " is given twice");
      }
    }
    return add(std::move(object));
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    // After the library's own code in brackets comes the cause, which may quote any length of text.
    constexpr std::size_t kMostCharacters = 300;
    const std::string_view message = error.what();
    throw InputError(std::string(message.substr(message.find("] ") + 2, kMostCharacters)));
  }

 private:
  /// Of a list or an object that is still open.
  struct Members {
    std::vector<std::string> keys;
    Json::array_t values;
  };

  static std::vector<bool> repeats_among(const std::vector<std::string>& keys) {
    std::vector<std::uint32_t> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](std::uint32_t i) { return std::pair(std::string_view(keys[i]), i); });
    std::vector<bool> is_repeat(keys.size());
    for (std::size_t i = 1; i < order.size(); ++i)
      is_repeat[order[i]] = keys[order[i]] == keys[order[i - 1]];
    return is_repeat;
  }

  bool add(Json value) {
    if (++values_ > kMaxJsonValues)
      throw InputError(fmt::format("it holds more than {} values", grouped(kMaxJsonValues)));
    open_.back().values.push_back(std::move(value));
    return true;
  }

  Members close() {
    Members members = std::move(open_.back());
    open_.pop_back();
    return members;
  }

  RepeatedKey repeated_;
  std::vector<Members> open_{1};  // The first takes the whole text's value.
  std::size_t values_ = 0;
};

}  // namespace

Json parse_json(std::string_view text, RepeatedKey repeated) {
  Builder builder(repeated);
  Json::sax_parse(text, &builder, Json::input_format_t::json, /*strict=*/true,
                  /*ignore_comments=*/true);
  return std::move(builder).result();
}

Json read_json(const std::filesystem::path& path) {
  const std::string text = read_small_text(path, kMaxJsonBytes);
  return in_context(path.string(), [&] { return parse_json(text); });
}

nlohmann::json read_json_object(const std::filesystem::path& path) {
  const Json json = read_json(path);
  if (!json.is_object()) throw InputError(path.string() + ": expected one JSON object");
  return nlohmann::json(json);
}

}  // namespace driftlock::io
