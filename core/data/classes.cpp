#include "core/data/classes.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <set>

#include "core/data/table/spelling.hpp"
#include "core/error.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

/// `most_classes` for a name that is not a label's number.
std::size_t number_of(const std::string& name) {
  std::size_t number = most_classes;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return number < most_classes && std::to_string(number) == name ? number : most_classes;
}

bool is_number(const std::string& name) { return number_of(name) < most_classes; }

bool only_words(const class_list& names) {
  return !names.empty() && std::ranges::none_of(names, is_number);
}

/// Such as "no" and "yes", or "True" alone.
bool are_answers(const class_list& names) {
  if (names.empty() || names.size() > 2 || !read_truth(names.front()) || !read_truth(names.back()))
    return false;
  return names.size() == 1 || read_truth(names[0]) != read_truth(names[1]);
}

/// One spelling of yes and no, if every list has nothing else. Words go before numbers.
std::optional<class_list> common_answers(std::span<const class_list> lists) {
  if (!std::ranges::all_of(lists, are_answers)) return {};
  std::optional<class_list> chosen;
  for (auto list : lists) {
    std::ranges::sort(list);
    if (list.size() == 2 && (!chosen || list > chosen)) chosen = std::move(list);
  }
  return chosen;
}

}  // namespace

bool only_numbers(const class_list& names) {
  return !names.empty() && std::ranges::all_of(names, is_number);
}

class_list merge_classes(std::span<const class_list> lists) {
  if (auto answers = common_answers(lists)) return std::move(*answers);
  const auto words = std::ranges::find_if(lists, only_words);
  if (words != lists.end() && std::ranges::any_of(lists, only_numbers)) {
    throw input_error(
        "some data numbers its classes, and some has names such as {:?}; label all alike",
        words->front());
  }
  std::set<std::string> names;
  for (const auto& list : lists) {
    // A text's classes are its characters, which must stay as they are.
    for (const auto& name : list) names.insert(is_one_character(name) ? name : composed(name));
  }
  class_list merged(names.begin(), names.end());
  if (!only_numbers(merged)) return merged;
  return numbered_classes(number_of(std::ranges::max(merged, {}, number_of)) + 1);
}

class_list numbered_classes(std::size_t count) {
  class_list names(count);
  for (std::size_t i = 0; i < count; ++i) names[i] = std::to_string(i);
  return names;
}

std::vector<std::int32_t> places_in(const class_list& agreed, const class_list& own) {
  if (agreed.size() == 2 && only_words(agreed) && are_answers(agreed) && are_answers(own)) {
    std::vector<std::int32_t> places(own.size());
    std::ranges::transform(own, places.begin(), [&](auto& name) {
      return read_truth(name) == read_truth(agreed[0]) ? 0 : 1;
    });
    return places;
  }
  const bool by_number = only_numbers(own) && only_words(agreed);
  std::map<std::string, std::int32_t> known;
  for (std::size_t i = 0; i < agreed.size(); ++i) {
    known.emplace(by_number ? std::to_string(i) : agreed[i], static_cast<std::int32_t>(i));
  }
  for (std::size_t i = 0; i < agreed.size() && !by_number; ++i)
    known.emplace(composed(agreed[i]), static_cast<std::int32_t>(i));
  std::vector<std::int32_t> places(own.size(), -1);
  for (std::size_t i = 0; i < own.size(); ++i) {
    const auto found = known.find(known.contains(own[i]) ? own[i] : composed(own[i]));
    if (found != known.end()) places[i] = found->second;
  }
  return places;
}

}  // namespace covey
