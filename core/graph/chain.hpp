#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"

namespace covey {

/// Builds a graph in which each operator reads the one before it. A call throws `input_error`
/// where its operator would have no output, or the model would grow too large to hold.
class chain {
public:
  chain(std::string name, sample_shape input);

  /// A square window at stride 1, with `padding` zeros on each side.
  chain& convolution(std::size_t channels, std::size_t window, std::size_t padding);
  /// Flattens its input first, unless that is flat already.
  chain& dense(std::size_t width);
  /// Both poolings halve the height and the width, rounding down.
  chain& max_pool();
  chain& average_pool();
  chain& relu();
  chain& tanh();
  chain& dropout(float ratio);

  /// Ends the model with a dense layer that has one output for each class.
  graph classify(std::size_t classes);

private:
  sample_shape shape() const { return model_.tensors.back().shape; }
  void require_side(std::size_t side) const;
  chain& pool(const std::string& type);
  chain& append(const std::string& type, sample_shape output,
                std::map<std::string, attribute> attributes = {});
  void start_layer(layer_kind kind, const std::vector<std::size_t>& weight_dimensions);
  void add_parameter(const std::string& role, const std::vector<std::size_t>& dimensions);

  graph model_;
  bool flat_ = false;
};

}  // namespace covey
