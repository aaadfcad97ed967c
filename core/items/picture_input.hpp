#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/formats/picture_layout.hpp"
#include "core/items/item_source.hpp"

namespace covey {

/// Turns pictures into items for a model.
class picture_input {
public:
  /// Throws `input_error`, naming `source`, unless the model takes one picture prepared so.
  picture_input(const std::vector<tensor_spec>& inputs, preprocessing preparation,
                const std::string& source);

  /// A fixed batch is filled with copies, so that each picture keeps its own name and time.
  void fill(input_item& item, picture source) const;

  /// One picture as a batch of one, if the model has a batch axis.
  tensor_value operator()(picture source) const;

private:
  tensor_spec spec_;
  preprocessing preparation_;
  picture_layout layout_;
  bool is_flat_ = false;  ///< The input holds a grey picture, but not as rows and columns.
};

}  // namespace covey
