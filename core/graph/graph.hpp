#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/data/batch.hpp"
#include "core/graph/precision.hpp"
#include "core/layout.hpp"

namespace covey {

using dimension_list = std::vector<std::size_t>;

/// The product of the dimensions. It saturates instead of overflowing.
std::size_t volume(const dimension_list& dimensions);

/// The output of an operator, or the model's input. It is row-major, and `dimensions` leaves out
/// the first axis, which is the batch.
struct tensor {
  std::string name;
  dimension_list dimensions;
};

/// Which buffer holds a parameter.
enum class storage : std::uint8_t {
  trained,    ///< The flat buffer.
  statistic,  ///< The learner's statistics: a batch normalisation's running mean or variance.
  constant,   ///< `graph::constants`: frozen weights and statistics, and operands that are fixed.
};

/// An operand that does not depend on the input, stored row-major with ONNX's order of axes.
struct parameter {
  std::string name;
  dimension_list dimensions;
  extent place;
  storage kept = storage::trained;
};

using integer_list = std::vector<std::int64_t>;
using attribute = std::variant<std::int64_t, float, integer_list, std::string>;
using attribute_map = std::map<std::string, attribute>;

/// The dimensions after a first axis of this length.
integer_list with_batch(const dimension_list& dimensions, std::int64_t batch = -1);

/// One operator. Types and attributes are ONNX's, with their meaning there.
struct operation {
  std::string name;
  std::string type;
  attribute_map attributes;
  std::vector<std::size_t> inputs;      ///< Indices into `graph::tensors`.
  std::vector<std::size_t> parameters;  ///< Indices into `graph::parameters`.
  std::size_t output = 0;               ///< Index into `graph::tensors`.
  std::size_t layer = 0;                ///< Index into `model_layout::layers`; never decreases.

  /// Throws unless the attribute is there, with that type.
  template <class T>
  const T& get(const std::string& key) const {
    return std::get<T>(attributes.at(key));
  }
  template <class T>
  T get(const std::string& key, const T& otherwise) const {
    return attributes.contains(key) ? get<T>(key) : otherwise;
  }
  std::int64_t integer(const std::string& key) const { return get<std::int64_t>(key); }
};

struct model_origin;

/// A model's structure, without the values that training changes.
struct graph {
  std::string name;
  sample_shape input;
  std::size_t classes = 0;  ///< The length of the output's last axis, whatever the task.
  task_kind task = task_kind::classification;
  model_layout layout;
  std::size_t statistics = 0;                           ///< The number of floats.
  std::shared_ptr<const std::vector<float>> constants;  ///< Null where there are none.
  std::vector<tensor> tensors;                          ///< The first is the input.
  std::vector<parameter> parameters;  ///< The trained ones are in the order of the flat buffer.
  std::vector<operation> operations;  ///< In topological order; the last gives the logits.
  std::shared_ptr<const model_origin> origin;  ///< For the exports. May be null.
  precision_kind precision = precision_kind::fp32;

  const dimension_list& dimensions(std::size_t index) const { return tensors[index].dimensions; }
};

/// Throws `std::invalid_argument` unless the buffers have the model's sizes.
void require_sizes(const graph& model, std::span<const float> parameters,
                   std::span<const float> statistics);

/// A parameter's values, in whichever buffer holds them.
std::span<const float> values_of(const graph& model, const parameter& operand,
                                 std::span<const float> parameters,
                                 std::span<const float> statistics);

/// Initial values for the operation's parameter at `slot`, the same bits on every CPU.
void draw_parameter(const graph& model, const operation& op, std::size_t slot, std::uint64_t seed,
                    std::span<float> values);

/// Fresh values for the flat buffer.
std::vector<float> initial_parameters(const graph& model, std::uint64_t seed);

/// Running means of 0 and variances of 1.
std::vector<float> initial_statistics(const graph& model);

}  // namespace covey
