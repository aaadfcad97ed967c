#include "core/engine/workspace.hpp"

#include <algorithm>
#include <utility>

namespace covey::engine {

dnnl::memory::desc float_layout(const dnnl::memory::dims& dimensions, tag order) {
  return {dimensions, dnnl::memory::data_type::f32, order};
}

dnnl::primitive_attr primitive_attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

std::span<float> workspace::allocate(std::size_t count) {
  return allocate(float_layout({static_cast<dnnl::memory::dim>(count)}, tag::a)).entries();
}

array workspace::allocate(const dnnl::memory::desc& layout) {
  const array fresh{layout,
                    static_cast<float*>(memories_.emplace_back(layout, cpu_).get_data_handle())};
  std::ranges::fill(fresh.entries(), 0.0F);
  return fresh;
}

array workspace::in_layout(const array& existing, const dnnl::memory::desc& layout) {
  return existing.layout == layout ? existing : allocate(layout);
}

void workspace::convert(routine& tasks, const array& from, const array& to) {
  if (from.data == to.data) return;
  const dnnl::reorder::primitive_desc reorder(cpu_, from.layout, cpu_, to.layout,
                                              primitive_attributes());
  tasks.push_back(bind(reorder, {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}));
}

task workspace::bind(const dnnl::primitive_desc_base& description,
                     std::initializer_list<argument> arguments) {
  std::vector<dnnl_exec_arg_t> bound;
  for (const auto& [role, value] : arguments)
    bound.push_back({role, memories_.emplace_back(value.layout, cpu_, value.data).get()});
  if (const auto scratchpad = description.scratchpad_desc(); scratchpad.get_size() > 0)
    bound.push_back({DNNL_ARG_SCRATCHPAD, memories_.emplace_back(scratchpad, cpu_).get()});

  // The C++ interface would build this array again on every call.
  return [primitive = dnnl::primitive(description.get()), stream = stream_.get(),
          bound = std::move(bound)] {
    dnnl::error::wrap_c_api(dnnl_primitive_execute(primitive.get(), stream,
                                                   static_cast<int>(bound.size()), bound.data()),
                            "oneDNN could not run a primitive");
  };
}

}  // namespace covey::engine
