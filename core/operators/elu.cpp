#include "core/operators/elementwise.hpp"

namespace covey::operators {
namespace {

/// x where that is positive, and alpha (e^x - 1) elsewhere.
kernel compile_elu(const kernel_context& at) {
  return from_library(at, dnnl::algorithm::eltwise_elu, at.op.get<float>("alpha"));
}

}  // namespace

operator_list elu_operators() {
  return {{.type = "Elu",
           .float_attributes = {{"alpha", 1.0F}},
           .compile = compile_elu,
           .protocol = 2,
           .any_length = true}};
}

}  // namespace covey::operators
