#include "core/graph/import/constant.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/error.hpp"

namespace covey::import {
namespace {

std::size_t total_size(std::span<const stored_tensor> parts) {
  std::size_t total = 0;
  for (const auto& part : parts) total += volume(part.dimensions);
  return total;
}

template <class T>
std::vector<T> entries_at(const std::vector<T>& values, const place_list& places) {
  std::vector<T> picked(places.size());
  std::ranges::transform(places, picked.begin(), [&](auto place) { return values.at(place); });
  return picked;
}

/// Adds the source's initializers to `parts` if they are new, and appends the index there of each
/// of its entries to `places`.
void trace(const constant& source, std::vector<stored_tensor>& parts, place_list& places) {
  place_list moved;
  for (const auto& part : source.parts) {
    const auto known = std::ranges::find(parts, part.name, &stored_tensor::name);
    const auto first = total_size({parts.begin(), known});
    if (known == parts.end()) parts.push_back(part);
    moved.resize(moved.size() + volume(part.dimensions));
    std::iota(moved.end() - static_cast<std::ptrdiff_t>(volume(part.dimensions)), moved.end(),
              first);
  }
  if (source.places) moved = entries_at(moved, *source.places);
  places.insert(places.end(), moved.begin(), moved.end());
}

}  // namespace

float constant::real(std::size_t index) const {
  if (reals) return reals->at(index);
  if (holds_batch(integers.at(index))) throw input_error("it computes with the size of the batch");
  return static_cast<float>(integers[index]);
}

std::vector<float> constant::floats() const {
  std::vector<float> entries(size());
  for (std::size_t index = 0; index < entries.size(); ++index) entries[index] = real(index);
  return entries;
}

float constant::scalar() const {
  if (size() != 1) throw input_error("it needs one number, but has {}", size());
  return real(0);
}

const integer_list& constant::list() const {
  if (reals) throw input_error("it needs integers, but has floats");
  return integers;
}

bool constant::is_uniform() const {
  const auto uniform = [](const auto& values) {
    return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
  };
  return reals ? uniform(*reals) : uniform(integers);
}

constant real_constant(integer_list shape, std::vector<float> values) {
  return {std::move(shape), std::make_shared<const std::vector<float>>(std::move(values))};
}

constant integer_constant(integer_list shape, integer_list values) {
  return {std::move(shape), nullptr, std::move(values)};
}

std::int64_t product(std::span<const std::int64_t> shape) {
  std::int64_t result = 1;
  for (const auto length : shape)
    if (length < 0 || __builtin_mul_overflow(result, length, &result))
      throw input_error("no tensor has the shape [{}]", fmt::join(shape, ", "));
  return result;
}

std::size_t axis_in(std::int64_t axis, std::size_t rank) {
  const auto found = static_cast<std::size_t>(axis) + (axis < 0 ? rank : 0);
  if (found >= rank) throw input_error("a tensor of {} axes has no axis {}", rank, axis);
  return found;
}

integer_list broadcast_shape(integer_list first, integer_list second) {
  if (first.size() < second.size()) std::swap(first, second);
  auto result = first;
  auto length = result.end() - std::ssize(second);
  for (const auto other : second) {
    if (*length == 1) *length = other;
    if (other != 1 && other != *length)
      throw input_error("the shapes {} and {} do not broadcast", first, second);
    ++length;
  }
  return result;
}

integer_list strides_of(const integer_list& shape) {
  integer_list strides(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    strides[axis] = product(std::span(shape).subspan(axis + 1));
  return strides;
}

place_list walk(const integer_list& shape, const integer_list& strides, std::int64_t first) {
  if (product(shape) > max_computed)
    throw input_error("it computes a constant of {}, above {} values", shape, max_computed);
  if (product(shape) == 0) return {};
  place_list places{static_cast<std::uint32_t>(first)};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    place_list finer;
    finer.reserve(places.size() * shape[axis]);
    for (const auto place : places)
      for (std::int64_t index = 0; index < shape[axis]; ++index)
        finer.push_back(static_cast<std::uint32_t>(place + index * strides[axis]));
    places = std::move(finer);
  }
  return places;
}

constant pick(std::span<const constant> sources, integer_list shape, const place_list& places) {
  std::vector<float> reals;
  integer_list integers;
  for (const auto& source : sources) {
    if (source.reals) reals.insert(reals.end(), source.reals->begin(), source.reals->end());
    integers.insert(integers.end(), source.integers.begin(), source.integers.end());
  }
  if (!sources.front().reals)
    return integer_constant(std::move(shape), entries_at(integers, places));

  auto result = real_constant(std::move(shape), entries_at(reals, places));
  result.learned = std::ranges::any_of(sources, &constant::learned);
  result.result_of = std::ranges::max(sources, {}, &constant::result_of).result_of;
  if (std::ranges::any_of(sources, [](const constant& source) { return source.parts.empty(); }))
    return result;
  place_list traced;
  for (const auto& source : sources) trace(source, result.parts, traced);
  traced = entries_at(traced, places);
  const bool in_order = traced.size() == total_size(result.parts) &&
                        std::ranges::adjacent_find(traced, std::greater_equal()) == traced.end();
  if (!in_order) result.places = std::make_shared<const place_list>(std::move(traced));
  return result;
}

constant transpose(const constant& source, const std::vector<std::size_t>& permutation) {
  const auto old_strides = strides_of(source.shape);
  integer_list shape;
  integer_list strides;
  for (const auto axis : permutation) {
    shape.push_back(source.shape[axis]);
    strides.push_back(old_strides[axis]);
  }
  return pick({&source, 1}, shape, walk(shape, strides));
}

constant expand(const constant& source, const integer_list& shape) {
  if (source.shape == shape) return source;
  auto strides = strides_of(source.shape);
  for (std::size_t axis = 0; axis < strides.size(); ++axis)
    if (source.shape[axis] == 1) strides[axis] = 0;
  strides.insert(strides.begin(), shape.size() - strides.size(), 0);
  return pick({&source, 1}, shape, walk(shape, strides));
}

assembly assembly_of(const constant& value) {
  if (value.parts.empty() || value.size() != total_size(value.parts)) return {};
  assembly made{value.parts, value.size()};
  for (const auto& part : made.parts) made.block = std::gcd(made.block, volume(part.dimensions));
  if (!value.places) return made;

  const auto& places = *value.places;
  std::vector<bool> seen(places.size());
  for (std::size_t index = 0; index < places.size(); ++index) {
    if (seen[places[index]]) return {};
    seen[places[index]] = true;
    if (index == 0 || places[index] != places[index - 1] + 1)
      made.block = std::gcd(made.block, std::gcd(index, std::size_t{places[index]}));
  }
  for (std::size_t index = 0; index < places.size(); index += made.block)
    made.order.push_back(static_cast<std::uint32_t>(places[index] / made.block));
  return made;
}

}  // namespace covey::import
