#include "core/data/readers/labels.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/data/classes.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

bool has_fraction(float number) { return number != std::floor(number); }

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
  data.labels.reserve(numbers.size());
  for (const auto number : numbers) {
    if (has_fraction(number) || number < 0 || number >= most_classes) {
      throw input_error(
          "{}: label {} is out of range: classes are whole numbers from 0 to {}; to predict a "
          "number, set data.task = \"regression\"",
          where(data.labels.size()), number, most_classes - 1);
    }
    data.labels.push_back(static_cast<std::int32_t>(number));
  }
}

}  // namespace covey
