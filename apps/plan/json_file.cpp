#include "apps/plan/json_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "apps/text_file.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

using nlohmann::json;

constexpr std::size_t largest_problem = 64 << 20;
constexpr int deepest_nesting = 64;

/// Checks the text before it is parsed: a parsed object keeps only the last of duplicate keys, and
/// only the SAX interface reports the position of a number that overflows.
class text_check : public json::json_sax_t {
public:
  text_check(std::string_view file, std::string_view text) : file_(file), text_(text) {}

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_array(std::size_t) override { return descend(1); }
  bool end_array() override { return descend(-1); }

  bool start_object(std::size_t) override {
    keys_.emplace_back();
    return descend(1);
  }

  bool key(string_t& name) override {
    if (keys_.back().insert(name).second) return true;
    throw input_error("{}: the key {} appears twice", file_, json(name).dump());
  }

  bool end_object() override {
    keys_.pop_back();
    return descend(-1);
  }

  bool parse_error(std::size_t bytes_read, const std::string& token,
                   const json::exception& error) override {
    const auto before = text_.substr(0, std::max<std::size_t>(bytes_read, 1) - 1);
    const auto line = 1 + std::count(before.begin(), before.end(), '\n');
    const auto rest = text_.substr(before.size());
    const bool overflow = dynamic_cast<const json::out_of_range*>(&error) != nullptr;
    if (overflow || rest.starts_with("NaN") || rest.starts_with("Infinity")) {
      throw input_error(
          "{}:{}: {} is not a finite number", file_, line,
          overflow ? std::string_view(token) : rest.substr(0, rest.starts_with("NaN") ? 3 : 8));
    }
    // The library's own code and position come before the dash.
    std::string_view cause = error.what();
    if (const auto dash = cause.find(" - "); dash != cause.npos) cause.remove_prefix(dash + 3);
    throw input_error("{}:{}: not JSON: {}", file_, line,
                      cause.substr(0, cause.find("; last read")));
  }

private:
  bool descend(int levels) {
    depth_ += levels;
    if (depth_ <= deepest_nesting) return true;
    throw input_error("{}: lists and objects are nested more than {} deep", file_, deepest_nesting);
  }

  int depth_ = 0;
  std::string_view file_;
  std::string_view text_;
  std::vector<std::set<std::string>> keys_;  ///< Of each object that is open.
};

}  // namespace

json read_json_file(const std::string& file) {
  const auto text = read_text_file(file, "JSON", largest_problem);
  if (text.find_first_not_of(" \t\r\n") == text.npos) throw input_error("{} is empty", file);
  text_check check(file, text);
  json::sax_parse(text, &check);
  return json::parse(text);
}

std::string type_of(const json& value) {
  if (value.is_null()) return "null";
  if (value.is_array()) return "a list";
  return fmt::format("{} {}", value.is_object() ? "an" : "a", value.type_name());
}

void check_keys(const std::string& place, const json& value,
                const std::vector<std::string>& required,
                const std::vector<std::string>& optional) {
  auto keys = required;
  keys.insert(keys.end(), optional.begin(), optional.end());
  const auto expected = fmt::format("the keys are {}", fmt::join(keys, ", "));
  if (!value.is_object()) {
    throw input_error("{} must hold an object, not {}; {}", place, type_of(value), expected);
  }
  for (const auto& item : value.items()) {
    if (std::ranges::count(keys, item.key()) == 0) {
      throw input_error("{}: unknown key {}; {}", place, json(item.key()).dump(), expected);
    }
  }
  for (const auto& key : required) {
    if (!value.contains(key)) throw input_error("{}: the key \"{}\" is missing", place, key);
  }
}

}  // namespace covey
