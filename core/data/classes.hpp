#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace covey {

/// A class's place is its label. Classes that are numbers are named "0", "1" and so on.
using class_list = std::vector<std::string>;

inline constexpr std::size_t most_classes = 1 << 16;

/// Every name once, whatever the order of the lists. Where all are numbers each keeps its own, with
/// the gaps filled; other names are sorted by their bytes, as torchvision sorts them. Throws
/// `input_error` where one list has only numbers and another only words.
class_list merge_classes(std::span<const class_list> lists);

class_list numbered_classes(std::size_t count);

/// The place in `agreed` of each of `own`, or -1. Numbers stand for places in a list of words.
std::vector<std::int32_t> places_in(const class_list& agreed, const class_list& own);

}  // namespace covey
