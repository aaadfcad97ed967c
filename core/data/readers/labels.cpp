#include "core/data/readers/labels.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "core/data/classes.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

bool has_fraction(float number) { return number != std::floor(number); }

bool is_label(float number) {
  return !has_fraction(number) && number >= 0 && number < most_classes;
}

/// Makes a class of each number, such as -1 and 1. False if a float may have merged some of them.
bool name_classes(std::span<const float> numbers, stored_data& data) {
  constexpr float least_inexact = 1 << std::numeric_limits<float>::digits;
  std::map<float, std::int32_t> labels;
  for (const auto number : numbers) {
    const auto [known, is_new] = labels.try_emplace(number, labels.size());
    if (labels.size() > most_classes || std::abs(number) >= least_inexact) return false;
    if (is_new) data.class_names.push_back(std::to_string(std::lround(number)));
    data.labels.push_back(known->second);
  }
  return true;
}

}  // namespace

bool many_fractions(std::span<const float> numbers) {
  return std::cmp_greater(3 * std::ranges::count_if(numbers, has_fraction), numbers.size());
}

void set_labels(std::vector<float> numbers, std::optional<task_kind> task, const row_namer& where,
                stored_data& data) {
  if (task ? task == task_kind::regression : many_fractions(numbers)) {
    data.task = task_kind::regression;
    data.targets = std::move(numbers);
    return;
  }
  const auto bad = std::ranges::find_if_not(numbers, is_label);
  if (bad == numbers.end()) return data.labels.assign(numbers.begin(), numbers.end());
  if (task && std::ranges::none_of(numbers, has_fraction) && name_classes(numbers, data)) return;
  throw input_error(
      "{}: label {} is out of range: classes are whole numbers from 0 to {}; to predict a "
      "number, set data.task = \"regression\"{}",
      where(bad - numbers.begin()), private_cell(*bad), most_classes - 1,
      task || has_fraction(*bad) ? "" : ", and to take each number as a name, \"classification\"");
}

}  // namespace covey
