#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "core/pipeline/protocol.hpp"

namespace covey {

struct labelled_tensor {
  tensor_label label;
  tensor_value value;
};

/// The parts share the tensor's bytes.
std::vector<tensor_part> cut_into_parts(std::uint32_t to, const labelled_tensor& tensor);

/// Puts tensors together again. It copies each part at once, which frees the link's credit.
class tensor_assembler {
public:
  /// Drops incomplete tensors, and from now on the parts of other generations.
  void begin(std::uint32_t generation);

  /// Returns the tensor once it is complete. Throws `protocol_error` for a part out of order.
  std::optional<labelled_tensor> add(const tensor_part& part);

private:
  struct partial {
    std::shared_ptr<std::byte[]> bytes;
    std::uint64_t size = 0;
    std::uint64_t filled = 0;
  };

  std::uint32_t generation_ = 0;
  std::map<std::pair<std::uint64_t, std::uint32_t>, partial> partials_;
};

}  // namespace covey
