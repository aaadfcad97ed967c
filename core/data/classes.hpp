#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace covey {

/// A class's index is its label. Classes that are numbers are named "0", "1" and so on.
using class_list = std::vector<std::string>;

inline constexpr std::size_t most_classes = 1 << 16;

bool only_numbers(const class_list& names);

/// The union of the lists, in Unicode's composed form and independent of their order. If all names
/// are numbers, each keeps its number as its label, and gaps are filled. Other names are sorted by
/// their bytes, as torchvision sorts them. Lists that are all spellings of yes and no become one of
/// them. Otherwise it throws `input_error` if one list has only numbers and another only words.
class_list merge_classes(std::span<const class_list> lists);

class_list numbered_classes(std::size_t count);

/// The index in `agreed` of each of `own`, or -1. If `own` has only numbers and `agreed` only
/// words, the numbers are the indices.
std::vector<std::int32_t> places_in(const class_list& agreed, const class_list& own);

}  // namespace covey
