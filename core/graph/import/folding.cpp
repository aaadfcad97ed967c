// Constant folding: the arithmetic that exporters leave on shapes and on weights.

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/graph/import/translation.hpp"

namespace covey::import {
namespace {

/// Wide enough for 64-bit integers on x86-64 and arm64.
using number = long double;

number entry(const constant& source, std::size_t index) {
  return source.reals ? number{(*source.reals)[index]}
                      : static_cast<number>(source.integers[index]);
}

/// Applies `function` to the inputs' entries, broadcast against each other.
constant map(const node_context& at, std::size_t arity, bool real,
             const std::function<number(const number*)>& function) {
  integer_list shape;
  for (std::size_t slot = 0; slot < arity; ++slot) shape = broadcast_shape(shape, at.shape(slot));
  std::vector<constant> inputs;
  inputs.reserve(arity);
  for (std::size_t slot = 0; slot < arity; ++slot)
    inputs.push_back(expand(at.constant_at(slot), shape));

  std::vector<float> reals;
  integer_list integers;
  for (std::size_t index = 0; index < inputs.front().size(); ++index) {
    number operands[3]{};
    for (std::size_t slot = 0; slot < arity; ++slot) operands[slot] = entry(inputs[slot], index);
    const auto result = function(operands);
    if (real)
      reals.push_back(static_cast<float>(result));
    else if (std::abs(result) < 0x1p63L)
      integers.push_back(static_cast<std::int64_t>(result));
    else
      throw input_error("its result is no integer");
  }
  auto made = real ? real_constant(shape, std::move(reals)) : integer_constant(shape, integers);
  made.learned = real && std::ranges::any_of(inputs, &constant::learned);
  return made;
}

/// Floats are computed as floats, so that every platform rounds alike.
template <auto Function>
value binary(const node_context& at) {
  const bool real = at.constant_at(0).reals != nullptr;
  return map(at, 2, real, [&](const number* x) -> number {
    if (real) return Function(static_cast<float>(x[0]), static_cast<float>(x[1]));
    return Function(x[0], x[1]);
  });
}

template <auto Function>
value unary(const node_context& at) {
  const bool real = at.constant_at(0).reals != nullptr;
  return map(at, 1, real, [&](const number* x) -> number {
    if (real) return Function(static_cast<float>(x[0]));
    return Function(x[0]);
  });
}

template <class Relation>
value comparison(const node_context& at) {
  return map(at, 2, false, [](const number* x) { return Relation()(x[0], x[1]) ? 1 : 0; });
}

value where(const node_context& at) {
  return map(at, 3, at.constant_at(1).reals != nullptr,
             [](const number* x) { return x[0] != 0 ? x[1] : x[2]; });
}

value literal(const node_context& at) {
  if (at.op.attributes.size() != 1) throw input_error("it holds no tensor that can be read");
  const auto& held = at.op.attributes.begin()->second;
  if (const auto* real = std::get_if<float>(&held)) return real_constant({}, {*real});
  if (const auto* integer = std::get_if<std::int64_t>(&held))
    return integer_constant({}, {*integer});
  if (const auto* list = std::get_if<integer_list>(&held))
    return integer_constant({std::ssize(*list)}, *list);
  return at.op.get(at.op.attributes.begin()->first, constant{});
}

/// A constant is the same for every sample, so its batch axis gets the length 1 and broadcasts.
constant spread(const constant& source, integer_list shape) {
  for (auto& length : shape)
    if (holds_batch(length)) length = 1;
  return expand(source, broadcast_shape(source.shape, shape));
}

value filled(const node_context& at) {
  auto filler = at.op.get("value", real_constant({}, {0}));
  if (filler.size() != 1) throw input_error("it needs one value to fill with");
  filler.shape.clear();
  return spread(filler, at.constant_at(0).list());
}

value expanded(const node_context& at) {
  return spread(at.constant_at(0), at.constant_at(1).list());
}

value range(const node_context& at) {
  constexpr double longest = 1 << 20;
  const double first = at.constant_at(0).scalar();
  const double step = at.constant_at(2).scalar();
  const double count = std::max(std::ceil((at.constant_at(1).scalar() - first) / step), 0.0);
  if (!(count <= longest)) throw input_error("it counts too far");
  std::vector<float> entries(static_cast<std::size_t>(count));
  for (std::size_t index = 0; index < entries.size(); ++index)
    entries[index] = static_cast<float>(first + static_cast<double>(index) * step);
  const integer_list shape{std::ssize(entries)};
  if (at.constant_at(0).reals) return real_constant(shape, entries);
  return integer_constant(shape, {entries.begin(), entries.end()});
}

value reduced_product(const node_context& at) {
  if (at.shape().size() != 1) throw input_error("it is supported on shapes only");
  return integer_constant(integer_list(at.op.integer("keepdims", 1) != 0 ? 1 : 0, 1),
                          {product(at.constant_at(0).list())});
}

constexpr std::pair<std::string_view, rule> folding_table[]{
    {"Abs", unary<[](auto x) { return std::abs(x); }>},
    {"Add", binary<std::plus<>{}>},
    {"And", comparison<std::logical_and<>>},
    {"Ceil", unary<[](auto x) { return std::ceil(x); }>},
    {"Constant", literal},
    {"ConstantOfShape", filled},
    {"Div", binary<std::divides<>{}>},
    {"Equal", comparison<std::equal_to<>>},
    {"Expand", expanded},
    {"Floor", unary<[](auto x) { return std::floor(x); }>},
    {"Greater", comparison<std::greater<>>},
    {"Less", comparison<std::less<>>},
    {"Max", binary<[](auto x, auto y) { return std::max(x, y); }>},
    {"Min", binary<[](auto x, auto y) { return std::min(x, y); }>},
    {"Mod", binary<[](auto x, auto y) { return x - y * std::floor(x / y); }>},
    {"Mul", binary<std::multiplies<>{}>},
    {"Neg", unary<std::negate<>{}>},
    {"Not", unary<std::logical_not<>{}>},
    {"Or", comparison<std::logical_or<>>},
    {"Pow", binary<[](auto x, auto y) { return std::pow(x, y); }>},
    {"Range", range},
    {"Reciprocal", unary<[](auto x) { return 1 / x; }>},
    {"ReduceProd", reduced_product},
    {"Sqrt", unary<[](auto x) { return std::sqrt(x); }>},
    {"Sub", binary<std::minus<>{}>},
    {"Where", where},
};

}  // namespace

rule folding_rule(std::string_view type) {
  for (const auto& [known, fold] : folding_table)
    if (known == type) return fold;
  return nullptr;
}

}  // namespace covey::import
