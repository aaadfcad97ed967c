#pragma once

#include <cmath>
#include <string_view>
#include <vector>

#include "core/graph/model.hpp"

namespace covey::import {

inline bool is_near(double found, double expected) { return std::abs(found / expected - 1) < 1e-4; }

/// A number times some tensors.
struct term {
  double factor = 1;
  std::vector<std::size_t> tensors;

  bool is(double number, const std::vector<std::size_t>& of) const {
    return is_near(factor, number) && tensors == of;
  }
};

/// Looks back from an operation for `operator_definition::recognise`. That rewrites only the last
/// operation of a pattern; the others are removed later if nothing else reads them.
class pattern_matcher {
public:
  explicit pattern_matcher(const draft& made) : made_(made) {}

  const dimension_list& dimensions(std::size_t tensor) const {
    return made_.model.dimensions(tensor);
  }
  /// The operation that computes the tensor, or null if it has another type.
  const operation* producer(std::size_t tensor, std::string_view type) const;
  /// Whether the operation has one parameter, of this size.
  bool has_operand(const operation& op, const dimension_list& size) const;
  /// The one constant number that the operation reads, else NaN.
  float number_of(const operation& op) const;
  /// The tensor as a product, through at most `depth` levels of Mul and Div.
  term term_of(std::size_t tensor, int depth = 3) const;

private:
  const draft& made_;
};

}  // namespace covey::import
