#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/engine/layouts.hpp"
#include "core/engine/loops.hpp"
#include "core/engine/memory_plan.hpp"

namespace covey::engine {

/// A place in a buffer, which becomes a pointer once the workspace is linked.
struct address {
  buffer* owner = nullptr;
  std::size_t offset = 0;

  float* get() const { return owner == nullptr ? nullptr : owner->data + offset; }
};

/// Floats in one of oneDNN's layouts. An empty array stands for an operand that is absent. A kernel
/// may round operands to bf16 for its own primitives, but what it returns is fp32.
struct array {
  memory_layout layout;
  address place;

  explicit operator bool() const { return place.owner != nullptr; }
  dims extents() const { return layout.dims(); }
  /// Includes the entries with which a layout pads an axis to whole blocks.
  std::size_t size() const { return layout.get_size() / sizeof(float); }
  std::span<float> entries() const { return {place.get(), size()}; }
  /// The same memory, read in another way.
  array seen_as(const memory_layout& other) const { return {other, place}; }
};

/// Every primitive must be described with these. They give it a scratchpad of our own, which makes
/// it safe for oneDNN's cache to hand the same primitive to many threads.
dnnl::primitive_attr primitive_attributes();

/// The tasks of one learner in the order in which they run, and the memory that they work on.
///
/// A task uses only the arrays that it was added with, so `link` knows how long each is needed
/// and lets them share memory. A new array is therefore not initialised: whatever makes it must
/// write all of it, padding included, and later tasks must leave it as it is.
class workspace {
public:
  struct argument {
    int role;  ///< One of `DNNL_ARG_*`.
    array value;
  };

  const dnnl::engine& cpu() const { return cpu_; }

  /// Aligned to a cache line, so that no result depends on an address.
  array allocate(const memory_layout& layout);
  array allocate(std::size_t count);
  /// For a task that computes each entry from the same entry of `first` and `others`.
  template <class... Arrays>
  array allocate_over(const array& first, const Arrays&... others) {
    auto fresh = allocate(first.layout);
    fresh.place.owner->in_place_of = {first.place.owner, others.place.owner...};
    return fresh;
  }
  /// Values that outlive the workspace, and that no task writes.
  array borrow(std::span<const float> values);
  /// Lets the array be used from outside, between tasks. It starts as zeros.
  array keep(const array& existing);

  /// Appends the task `work(pointers...)`, which must not allocate.
  template <class Work, class... Arrays>
  void add(Work work, const Arrays&... arrays) {
    (touch(arrays), ...);
    tasks_.emplace_back(
        [work = std::move(work), ... places = arrays.place] { work(places.get()...); });
  }
  /// Appends `work(part, pointers...)` over the parts of [0, count), as `run_loop` runs it.
  template <class Vector = lanes, class Work, class... Arrays>
  void add_loop(std::size_t count, Work work, const Arrays&... arrays) {
    add([count, work](auto*... data) { run_loop<Vector>(count, work, data...); }, arrays...);
  }
  /// Arguments that are empty are left out.
  void add_primitive(const dnnl::primitive_desc_base& description, std::vector<argument> arguments);

  /// `function` of each entry of arrays that have one layout.
  template <class Function, class... Arrays>
  array map(Function function, const array& first, const Arrays&... others) {
    auto result = allocate_over(first, others...);
    const auto loop = [function](extent part, float* out, const auto*... in) {
      const auto end = part.end();
#pragma omp simd
      for (auto i = part.offset; i < end; ++i) out[i] = function(in[i]...);
    };
    add_loop(result.size(), loop, result, first, others...);
    return result;
  }

  void fill_with_zeros(const array& target);
  /// Between arrays of equal extents. It rounds to the nearest value of the target's type.
  void copy(const array& from, const array& to);
  /// `source` itself if it has this layout, else a copy.
  array convert(const array& source, const memory_layout& layout);
  array plain(const array& source) { return convert(source, plain_layout(source.extents())); }
  array unpadded(const array& source) { return is_padded(source.layout) ? plain(source) : source; }
  /// The same values in row-major order, under other extents.
  array reshape(const array& source, const dims& extents);

  std::size_t task_count() const { return tasks_.size(); }
  /// The bytes that `link` would allocate.
  std::size_t plan();
  /// Allocates the memory and generates oneDNN's code. Nothing may be added afterwards.
  void link();
  void run(extent tasks) const;

private:
  struct primitive_call {
    dnnl::primitive_desc_base description;
    std::vector<argument> arguments;
    dnnl::primitive primitive;
    std::vector<dnnl::memory> memories;
    std::vector<dnnl_exec_arg_t> bound;  ///< The C++ interface would build this on every call.
  };

  void touch(const array& used) const;

  dnnl::engine cpu_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{cpu_};
  std::deque<buffer> buffers_;
  std::deque<primitive_call> calls_;
  std::vector<std::function<void()>> tasks_;
  std::shared_ptr<void> memory_;
};

}  // namespace covey::engine
