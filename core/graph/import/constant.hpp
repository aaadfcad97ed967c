#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/graph/origin.hpp"

namespace covey::import {

/// The length of the batch axis while a file is translated. It is a prime above every real length.
/// After the file's own arithmetic on shapes, a length that is a multiple of it must contain the
/// batch.
inline constexpr std::int64_t symbolic_batch = 1'000'000'007;

inline bool holds_batch(std::int64_t length) { return length > 0 && length % symbolic_batch == 0; }

/// A few bytes of a file can ask for a computed constant of any size.
inline constexpr std::int64_t max_computed = 1 << 27;

using place_list = std::vector<std::uint32_t>;

/// A value that does not depend on the model's input. Copies share the floats.
struct constant {
  integer_list shape;
  std::shared_ptr<const std::vector<float>> reals;  ///< Null for integers and booleans.
  integer_list integers;

  bool learned = false;  ///< It was computed from a float initializer.
  /// The initializers whose entries it holds, if it holds nothing else. `places` says where each
  /// entry lies in them, joined end to end; null means all of them, in order.
  std::vector<stored_tensor> parts;
  std::shared_ptr<const place_list> places;

  enum class arithmetic : std::uint8_t { none, some, mask };
  arithmetic result_of = arithmetic::none;  ///< What was done to learned values on the way.

  std::size_t size() const { return reals ? reals->size() : integers.size(); }
  dimension_list dimensions() const { return {shape.begin(), shape.end()}; }
  float real(std::size_t index) const;
  std::vector<float> floats() const;
  /// These throw `input_error` for a value of another kind.
  float scalar() const;
  const integer_list& list() const;
  bool is_uniform() const;
  bool is_zero() const { return is_uniform() && (size() == 0 || real(0) == 0); }
};

constant real_constant(integer_list shape, std::vector<float> values);
constant integer_constant(integer_list shape, integer_list values);

/// Throws `input_error` for a negative length, or a product that overflows.
std::int64_t product(std::span<const std::int64_t> shape);

/// The axis counted from the front. Throws `input_error` if there is none.
std::size_t axis_in(std::int64_t axis, std::size_t rank);

/// NumPy's rule. Throws `input_error` where it does not apply.
integer_list broadcast_shape(integer_list first, integer_list second);

/// The places that a row-major walk over `shape` visits, from `first` and by `strides`.
place_list walk(const integer_list& shape, const integer_list& strides, std::int64_t first = 0);
integer_list strides_of(const integer_list& shape);

/// The entries at `places` of the sources, joined end to end.
constant pick(std::span<const constant> sources, integer_list shape, const place_list& places);
constant transpose(const constant& source, const std::vector<std::size_t>& permutation);
constant expand(const constant& source, const integer_list& shape);

/// The result has no parts unless the value holds each entry of its initializers exactly once.
assembly assembly_of(const constant& value);

}  // namespace covey::import
