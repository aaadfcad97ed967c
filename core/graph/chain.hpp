#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"
#include "core/graph/origin.hpp"

namespace covey {

/// Builds a graph in which each operator reads the one before it, unless `from` goes back. A call
/// throws `input_error` where its operator would have no output, or the model would grow too large.
class chain {
public:
  /// For `next_token`, the input is a row of token numbers.
  chain(std::string name, sample_shape input, task_kind task = task_kind::classification);

  /// The tensor that the next operator will read, and its first dimension.
  std::size_t current() const { return current_; }
  std::size_t channels() const { return dimensions().front(); }
  chain& from(std::size_t tensor);

  /// A square window at stride 1, with `padding` zeros on each side.
  chain& convolution(std::size_t channels, std::size_t window, std::size_t padding);
  /// Padded by half the window. It needs no bias because a batch normalisation follows.
  chain& conv_without_bias(const std::string& name, std::size_t channels, std::size_t window,
                           std::size_t stride = 1);
  chain& batch_norm(const std::string& name);
  /// Flattens its input first, unless that is flat already or a text.
  chain& dense(std::size_t width, const std::string& name = {});
  chain& embedding(const std::string& name, std::size_t tokens, std::size_t width);
  chain& lstm(const std::string& name, std::size_t width);

  /// Both poolings have a stride of 2.
  chain& max_pool(std::size_t window = 2, std::size_t padding = 0) {
    return pool("MaxPool", window, padding);
  }
  chain& average_pool() { return pool("AveragePool", 2, 0); }
  chain& global_average_pool() { return append("GlobalAveragePool"); }
  chain& relu() { return append("Relu"); }
  chain& tanh() { return append("Tanh"); }
  chain& dropout(float ratio) { return append("Dropout", {{"ratio", ratio}}); }
  chain& add(std::size_t other);
  /// Joins the channels of `first` and of the current tensor.
  chain& concatenate(std::size_t first);

  /// Ends the model with a dense layer that has one output for each class.
  graph classify(std::size_t classes, const std::string& name = {});

private:
  const dimension_list& dimensions() const { return model_.dimensions(current_); }
  attribute_map geometry(std::size_t window, std::size_t padding, std::size_t stride) const;
  std::string numbered(const char* kind) const;
  chain& convolve(const std::string& name, std::size_t channels, std::size_t window,
                  std::size_t padding, std::size_t stride, bool bias);
  chain& pool(const std::string& type, std::size_t window, std::size_t padding);
  chain& append(const std::string& type, attribute_map attributes = {},
                std::vector<std::size_t> parameters = {});

  graph model_;
  model_origin origin_;
  std::size_t current_ = 0;
  std::size_t layers_ = 0;
};

}  // namespace covey
