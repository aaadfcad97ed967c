#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <span>
#include <vector>

namespace covey::engine {

using tag = dnnl::memory::format_tag;

/// Work that is bound to its buffers ahead of time, so that running it allocates nothing.
using task = std::function<void()>;
using routine = std::vector<task>;

/// Floats in one of oneDNN's layouts.
struct array {
  dnnl::memory::desc layout;
  float* data = nullptr;

  /// Includes the entries with which a layout pads an axis to whole blocks.
  std::span<float> entries() const { return {data, layout.get_size() / sizeof(float)}; }
};

dnnl::memory::desc float_layout(const dnnl::memory::dims& dimensions, tag order);

/// Every primitive must be described with these. They give it a scratchpad of our own, which makes
/// it safe for oneDNN's cache to hand the same primitive to many threads.
dnnl::primitive_attr primitive_attributes();

/// Owns the memory of one learner, and turns oneDNN's primitives into tasks.
class workspace {
public:
  struct argument {
    int role;  ///< One of `DNNL_ARG_*`.
    array value;
  };

  const dnnl::engine& cpu() const { return cpu_; }

  /// Zeroed, and aligned to a cache line, so that no result depends on an address.
  std::span<float> allocate(std::size_t count);
  array allocate(const dnnl::memory::desc& layout);

  /// `existing` itself if it has this layout, else a new array for `convert` to fill or empty.
  array in_layout(const array& existing, const dnnl::memory::desc& layout);
  /// Appends a copy between layouts, unless both arrays are the same one.
  void convert(routine& tasks, const array& from, const array& to);

  task bind(const dnnl::primitive_desc_base& description,
            std::initializer_list<argument> arguments);

private:
  dnnl::engine cpu_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{cpu_};
  std::vector<dnnl::memory> memories_;
};

}  // namespace covey::engine
