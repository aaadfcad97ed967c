#include "apps/job/section.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>
#include <utility>

#include "apps/job/document.hpp"
#include "apps/job/quantity.hpp"
#include "core/data/source.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    auto diagonal = row[0]++;
    for (std::size_t at = 1; at <= b.size(); ++at) {
      const auto replaced = diagonal + (std::tolower(letter) == b[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

std::string hint_for(std::string_view key, const name_list& known) {
  for (const auto& [table, keys] : job_keys()) {
    if (std::ranges::find(keys, key) == keys.end() || table == "node" || table == "link") continue;
    if (table.empty()) return fmt::format("\"{}\" belongs at the top, before any table", key);
    return fmt::format("did you mean \"{}.{}\"?", table, key);
  }
  const auto distance = [&](std::string_view name) { return edit_distance(key, name); };
  const auto nearest = std::ranges::min(known, {}, distance);
  if (2 * distance(nearest) <= std::max(key.size(), nearest.size())) {
    return fmt::format("did you mean \"{}\"?", nearest);
  }
  return fmt::format("the keys here are {}", fmt::join(known, ", "));
}

std::string describe(bounds range) {
  auto low = fmt::format("{} {}", range.low_included ? "at least" : "above", range.low);
  if (std::isinf(range.high)) return low;
  return fmt::format("{} and {} {}", low, range.high_included ? "at most" : "below", range.high);
}

}  // namespace

section::section(const toml::table* given, toml::table& resolved, std::string name,
                 std::vector<std::string>& warnings)
    : given_(given), resolved_(&resolved), name_(std::move(name)), warnings_(&warnings) {
  if (given == nullptr) return;
  const auto& known = job_keys().at(name_);
  for (const auto& [key, value] : *given) {
    if (std::ranges::find(known, key.str()) != known.end()) continue;
    throw input_error("{}: unknown key \"{}\"; {}", origin_of(value), path_of(key),
                      hint_for(key, known));
  }
}

section section::table(std::string_view key) const {
  const auto* value = find(key);
  if (value != nullptr && !value->is_table()) expect(key, fmt::format("a table, [{}]", key));
  auto& resolved = *resolved_->emplace<toml::table>(key).first->second.as_table();
  return {value != nullptr ? value->as_table() : nullptr, resolved, path_of(key), *warnings_};
}

std::vector<section> section::tables(std::string_view key) const {
  std::vector<section> all;
  const auto* value = find(key);
  if (value == nullptr || (value->is_array() && value->as_array()->empty())) return all;
  if (!value->is_array_of_tables()) expect(key, fmt::format("a list of tables, [[{}]]", key));
  auto& resolved = *resolved_->emplace<toml::array>(key).first->second.as_array();
  for (const auto& item : *value->as_array()) {
    all.emplace_back(item.as_table(), resolved.emplace_back<toml::table>(), path_of(key),
                     *warnings_);
  }
  return all;
}

bool section::has_text(std::string_view key) const { return has(key) && find(key)->is_string(); }

std::optional<std::uint64_t> section::count(std::string_view key, bounds range) const {
  return has(key) ? std::optional(count(key, range, 0)) : std::nullopt;
}

std::uint64_t section::count(std::string_view key, bounds range, std::uint64_t fallback) const {
  auto result = static_cast<std::int64_t>(fallback);
  if (const auto* value = find(key)) {
    const auto rounded = static_cast<std::int64_t>(checked(key, *value, range, true));
    result = value->is_integer() ? value->as_integer()->get() : rounded;
  }
  resolved_->insert_or_assign(key, result);
  return result;
}

std::optional<double> section::number(std::string_view key, bounds range) const {
  return has(key) ? std::optional(number(key, range, 0)) : std::nullopt;
}

double section::number(std::string_view key, bounds range, double fallback) const {
  const auto result = has(key) ? checked(key, *find(key), range, false) : fallback;
  resolved_->insert_or_assign(key, result);
  return result;
}

std::optional<std::string> section::text(std::string_view key) const {
  return has(key) ? std::optional(text(key, "")) : std::nullopt;
}

std::string section::text(std::string_view key, std::string_view fallback) const {
  std::string result(fallback);
  if (has(key)) {
    result = find(key)->value_or(std::string());
    if (result.empty()) expect(key, "text in quotes");
  }
  resolved_->insert_or_assign(key, result);
  return result;
}

std::vector<std::size_t> section::counts(std::string_view key, bounds range) const {
  std::vector<std::size_t> result;
  if (!has(key)) return result;
  const auto* list = find(key)->as_array();
  if (list == nullptr || list->empty()) expect(key, "a list of whole numbers");
  for (const auto& item : *list) {
    result.push_back(static_cast<std::size_t>(checked(key, item, range, true)));
  }
  resolved_->insert_or_assign(key, *list);
  return result;
}

bool section::flag(std::string_view key, bool fallback) const {
  if (has(key) && !find(key)->is_boolean()) expect(key, "true or false");
  const auto result = has(key) ? find(key)->as_boolean()->get() : fallback;
  resolved_->insert_or_assign(key, result);
  return result;
}

std::vector<const toml::node*> section::items(std::string_view key) const {
  const auto* value = find(key);
  if (value == nullptr) return {};
  value->visit([&](const auto& given) { resolved_->insert_or_assign(key, given); });
  if (!value->is_array()) return {value};
  std::vector<const toml::node*> all;
  for (const auto& item : *value->as_array()) all.push_back(&item);
  return all;
}

std::vector<std::string> section::texts(std::string_view key) const {
  std::vector<std::string> result;
  for (const auto* item : items(key)) {
    if (result.emplace_back(item->value_or(std::string())).empty()) {
      expect(key, "text in quotes, or a list of such");
    }
  }
  return result;
}

std::vector<float> section::numbers(std::string_view key, bounds range) const {
  std::vector<float> result;
  for (const auto* item : items(key)) {
    result.push_back(static_cast<float>(checked(key, *item, range, false)));
  }
  return result;
}

const toml::table& section::named_values(std::string_view key) const {
  static const toml::table none;
  if (!has(key)) return none;
  const auto* given = find(key)->as_table();
  if (given == nullptr) expect(key, "a table, as in {name = value}");
  resolved_->insert_or_assign(key, *given);
  return *given;
}

std::vector<std::pair<std::string, std::string>> section::named_texts(std::string_view key) const {
  std::vector<std::pair<std::string, std::string>> result;
  for (const auto& [name, value] : named_values(key)) {
    if (!value.is_string())
      refuse(key, fmt::format("needs text for \"{}\"; put a name that has a point in quotes",
                              name.str()));
    result.emplace_back(name, value.value_or(std::string()));
  }
  return result;
}

std::vector<std::pair<std::string, float>> section::named_numbers(std::string_view key,
                                                                  bounds range) const {
  std::vector<std::pair<std::string, float>> result;
  for (const auto& [name, value] : named_values(key))
    result.emplace_back(name, checked(key, value, range, false));
  return result;
}

std::optional<std::string> section::path(std::string_view key) const {
  if (!has(key)) return std::nullopt;
  auto whole = absolute_path(*find(key), text(key, ""));
  resolved_->insert_or_assign(key, whole);
  return whole;
}

std::vector<std::string> section::paths(std::string_view key) const {
  auto result = texts(key);
  toml::array resolved;
  for (auto& each : result) {
    if (each.find("://") == std::string::npos) each = absolute_path(*find(key), each);
    resolved.push_back(each);
  }
  if (has(key)) resolved_->insert_or_assign(key, std::move(resolved));
  return result;
}

std::optional<std::uint64_t> section::bytes(std::string_view key) const {
  if (!has(key)) return std::nullopt;
  const auto size = has_text(key) ? parse_bytes(text(key, "")) : std::nullopt;
  if (!size) expect(key, "a size with its unit, such as \"512MB\"");
  return size;
}

std::optional<std::string> section::data_source(std::string_view key) const {
  const auto source = text(key);
  return source && is_builtin_source(*source) ? source : path(key);
}

std::optional<double> section::bytes_per_second(std::string_view key) const {
  if (!has(key)) return std::nullopt;
  const auto rate = has_text(key) ? parse_bytes_per_second(text(key, "")) : std::nullopt;
  if (!rate) expect(key, "a rate of at least 10kbit with its unit, such as \"20Mbit\"");
  return rate;
}

std::optional<seconds> section::duration(std::string_view key) const {
  if (!has(key)) return std::nullopt;
  const auto time = has_text(key) ? parse_latency(text(key, "")) : std::nullopt;
  if (!time) expect(key, "a time of at most 4s with its unit, such as \"5ms\"");
  return time;
}

void section::only_if(bool used, const name_list& keys, std::string_view condition) const {
  if (used) return;
  for (const auto key : keys) {
    resolved_->erase(key);
    if (!has(key)) continue;
    warnings_->push_back(fmt::format("{}: {} has no effect without {}", origin_of(*find(key)),
                                     path_of(key), condition));
  }
}

void section::refuse(std::string_view key, std::string_view problem) const {
  const toml::node* where = has(key) ? find(key) : given_;
  const auto origin = where != nullptr ? origin_of(*where) + ": " : "";
  throw input_error("{}{} {}", origin, path_of(key), problem);
}

const toml::node* section::find(std::string_view key) const {
  return given_ != nullptr ? given_->get(key) : nullptr;
}

std::string section::path_of(std::string_view key) const {
  return name_.empty() ? std::string(key) : fmt::format("{}.{}", name_, key);
}

std::size_t section::index_in(std::string_view key, const name_list& names,
                              std::size_t fallback) const {
  if (!has(key) || has_text(key)) {
    const auto found = std::ranges::find(names, text(key, names[fallback]));
    if (found != names.end()) return found - names.begin();
  }
  expect(key, fmt::format("one of {}", fmt::join(names, ", ")));
}

double section::checked(std::string_view key, const toml::node& value, bounds range,
                        bool whole) const {
  auto number = std::nan("");
  if (value.is_integer()) number = static_cast<double>(value.as_integer()->get());
  if (value.is_floating_point()) number = value.as_floating_point()->get();
  const bool inside = (range.low_included ? number >= range.low : number > range.low) &&
                      (range.high_included ? number <= range.high : number < range.high);
  if (!inside || std::isinf(number) ||
      (whole && (number != std::floor(number) || number >= 0x1p63))) {
    expect(key, fmt::format("a {}number, {}", whole ? "whole " : "", describe(range)));
  }
  return number;
}

void section::expect(std::string_view key, std::string_view wanted) const {
  const auto& value = *find(key);
  std::ostringstream given;
  if (value.is_table() || value.is_array_of_tables()) {
    given << (value.is_table() ? "a table" : "a list of tables");
  } else if (value.is_string()) {
    given << '"' << value.as_string()->get() << '"';
  } else if (value.is_floating_point()) {
    given << fmt::format("{}", value.as_floating_point()->get());
  } else {
    given << toml::node_view(value);
  }
  refuse(key, fmt::format("must be {}, not {}", wanted, given.str()));
}

void check_version(const section& job) {
  if (const auto version = job.count("version", {1}, 1); version != 1) {
    job.refuse("version", fmt::format("is {}, but this covey reads jobs of version 1", version));
  }
}

}  // namespace covey
