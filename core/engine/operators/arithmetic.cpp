// Broadcasting repeats values along axes and a mean sums along them: each is the other's gradient.

#include <algorithm>
#include <functional>
#include <vector>

#include "core/engine/operators.hpp"

namespace covey::engine {
namespace {

/// How the rows of a plain array fall on those of one that has length 1 along some axes.
class repetition {
public:
  repetition(const dims& large, const dims& small) {
    std::size_t stride = 1;
    for (auto axis = large.size(); axis-- > 0;) {
      if (large[axis] == 1) continue;
      const bool repeats = small[axis] == 1;
      if (runs_.empty() || (runs_.back().stride == 0) != repeats)
        runs_.push_back({1, repeats ? 0 : stride});
      runs_.back().length *= large[axis];
      stride *= small[axis];
    }
    if (runs_.empty()) runs_.push_back({1, 1});
    rows = volume(large) / width();
  }

  std::size_t width() const { return runs_.front().length; }
  /// Whether a whole row falls on one value.
  bool repeats_within_rows() const { return runs_.front().stride == 0; }

  std::size_t start_in_small(std::size_t row) const {
    std::size_t start = 0;
    for (auto next = runs_.begin() + 1; next != runs_.end(); row /= next++->length)
      start += row % next->length * next->stride;
    return start;
  }

  std::size_t rows;

private:
  /// Neighbouring axes that all repeat, with a stride of 0, or of which none does.
  struct run {
    std::size_t length, stride;
  };
  std::vector<run> runs_;  ///< Innermost first.
};

array repeat_to(workspace& space, const array& small, const dims& extents) {
  if (small.extents() == extents) return small;
  const auto source = space.plain(small);
  const auto result = space.allocate(plain_layout(extents));
  space.add(
      [pattern = repetition(extents, small.extents())](const float* from, float* to) {
        for (std::size_t row = 0; row < pattern.rows; ++row) {
          const float* start = from + pattern.start_in_small(row);
          to = pattern.repeats_within_rows() ? std::fill_n(to, pattern.width(), *start)
                                             : std::copy_n(start, pattern.width(), to);
        }
      },
      source, result);
  return result;
}

array sum_to(workspace& space, const array& large, const dims& extents) {
  if (large.extents() == extents) return large;
  const auto source = space.plain(large);
  const auto result = space.allocate(plain_layout(extents));
  space.fill_with_zeros(result);
  space.add(
      [pattern = repetition(large.extents(), extents)](const float* from, float* to) {
        const auto width = pattern.width();
        for (std::size_t row = 0; row < pattern.rows; ++row, from += width) {
          float* sums = to + pattern.start_in_small(row);
          if (pattern.repeats_within_rows()) {
            double sum = *sums;
#pragma omp simd reduction(+ : sum)
            for (std::size_t i = 0; i < width; ++i) sum += from[i];
            *sums = static_cast<float>(sum);
          } else {
#pragma omp simd
            for (std::size_t i = 0; i < width; ++i) sums[i] += from[i];
          }
        }
      },
      source, result);
  return result;
}

/// The two sides of a binary operator, of which one may be a parameter.
class sides {
public:
  explicit sides(const site& at) : at_(at), sides_(at.inputs) {
    if (at.parameters.empty()) return;
    auto extents = at.parameter(0).extents();
    extents.insert(extents.begin(), at.output_extents.size() - extents.size(), 1);
    parameter_side_ = at.op.get<std::int64_t>("parameter_first") != 0 ? 0 : 1;
    sides_.insert(sides_.begin() + parameter_side_,
                  {at.parameter(0).seen_as(plain_layout(extents)), at.trains_parameters()});
  }

  /// One that needs few copies. Padding is fit only for an operator that keeps zeros.
  memory_layout common_layout(bool may_be_padded) const {
    const auto& first = sides_[0].value;
    const bool fits =
        first.extents() == sides_[1].value.extents() && (may_be_padded || !is_padded(first.layout));
    return fits ? first.layout : plain_layout(at_.output_extents);
  }

  /// A side at the output's size.
  array read(int side, const memory_layout& layout) const {
    return at_.space.convert(repeat_to(at_.space, sides_[side].value, at_.output_extents), layout);
  }

  /// `by_side(side)` gives a gradient at the output's size, and is asked only for those needed.
  input_gradients gradients(const std::function<array(int)>& by_side) const {
    input_gradients found;
    for (const int side : {0, 1}) {
      const auto& [value, wanted] = sides_[side];
      const auto sum = wanted ? sum_to(at_.space, by_side(side), value.extents()) : array{};
      if (side != parameter_side_) {
        found.push_back(sum);
      } else if (wanted) {
        at_.space.copy(sum, at_.gradient(0).seen_as(value.layout));
      }
    }
    return found;
  }

private:
  const site& at_;
  std::vector<variable> sides_;
  int parameter_side_ = -1;
};

array combine(const site& at, const sides& both, const memory_layout& layout, auto function) {
  const auto left = both.read(0, layout);
  return at.space.map(function, left, both.read(1, layout));
}

}  // namespace

kernel compile_add(const site& at) {
  const sides both(at);
  return {combine(at, both, both.common_layout(true), std::plus{}),
          [both](const array& dy) { return both.gradients([&](int) { return dy; }); }};
}

kernel compile_subtract(const site& at) {
  const sides both(at);
  return {combine(at, both, both.common_layout(true), std::minus{}), [both, &at](const array& dy) {
            return both.gradients(
                [&](int side) { return side == 0 ? dy : at.space.map(std::negate{}, dy); });
          }};
}

kernel compile_multiply(const site& at) {
  const sides both(at);
  const auto layout = both.common_layout(true);
  return {combine(at, both, layout, std::multiplies{}), [=, &at](const array& gradient) {
            const auto dy = at.space.convert(gradient, layout);
            return both.gradients([&](int side) {
              return at.space.map(std::multiplies{}, dy, both.read(1 - side, layout));
            });
          }};
}

kernel compile_divide(const site& at) {
  const sides both(at);
  const auto layout = both.common_layout(false);
  const auto y = combine(at, both, layout, std::divides{});
  return {y, [=, &space = at.space](const array& gradient) {
            const auto dy = space.convert(gradient, layout);
            const auto by_left = space.map(std::divides{}, dy, both.read(1, layout));
            const auto by_right = [](float slope, float quotient) { return -slope * quotient; };
            return both.gradients(
                [&](int side) { return side == 0 ? by_left : space.map(by_right, by_left, y); });
          }};
}

kernel compile_mean(const site& at) {
  auto& space = at.space;
  const auto extents = at.input().extents();
  auto kept = extents;
  for (const auto axis : at.op.get<integer_list>("axes")) kept[axis] = 1;
  const auto terms = volume(extents) / volume(kept);
  const auto share = [count = static_cast<float>(terms)](float sum) { return sum / count; };
  return {space.reshape(space.map(share, sum_to(space, at.input(), kept)), at.output_extents),
          [=, &space](const array& dy) -> input_gradients {
            return {repeat_to(space, space.map(share, space.reshape(dy, kept)), extents)};
          }};
}

}  // namespace covey::engine
