#include "core/graph/model.hpp"

#include "core/graph/builtin.hpp"

namespace covey {

trainable_model load_model(const model_request& request, std::uint64_t seed) {
  auto thawed = request;
  thawed.freeze.clear();
  thawed.freeze_statistics = false;
  return settle({builtin_model(thawed)}, request, seed);
}

}  // namespace covey
