#include "core/engine/workspace.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace covey::engine {
namespace {

/// Zeros, in huge pages where the system has them: a pass touches far more memory than the TLB
/// covers.
std::shared_ptr<void> map_memory(std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  madvise(start, bytes, MADV_HUGEPAGE);
  return {start, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

}  // namespace

dnnl::primitive_attr primitive_attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

array workspace::allocate(const memory_layout& layout) {
  const auto size = (layout.get_size() + sizeof(float) - 1) / sizeof(float);
  return {layout, {&buffers_.emplace_back(buffer{.size = size})}};
}

array workspace::allocate(std::size_t count) {
  return allocate(plain_layout({static_cast<dnnl::memory::dim>(count)}));
}

array workspace::borrow(std::span<const float> values) {
  auto borrowed = allocate(values.size());
  borrowed.place.owner->data = const_cast<float*>(values.data());
  return borrowed;
}

array workspace::keep(const array& existing) {
  touch(existing);
  existing.place.owner->persistent = true;
  return existing;
}

void workspace::add_primitive(const dnnl::primitive_desc_base& description,
                              std::vector<argument> arguments) {
  std::erase_if(arguments, [](const argument& given) { return !given.value; });
  if (const auto scratchpad = description.scratchpad_desc(); scratchpad.get_size() > 0)
    arguments.push_back({DNNL_ARG_SCRATCHPAD, allocate(scratchpad)});
  for (const auto& given : arguments) touch(given.value);
  calls_.push_back({description, std::move(arguments)});
  tasks_.emplace_back([this, &call = calls_.back()] {
    const auto status =
        dnnl_primitive_execute(call.primitive.get(), stream_.get(),
                               static_cast<int>(call.bound.size()), call.bound.data());
    dnnl::error::wrap_c_api(status, "oneDNN could not run a primitive");
  });
}

void workspace::fill_with_zeros(const array& target) {
  add([size = target.size()](float* data) { std::fill_n(data, size, 0.0F); }, target);
}

void workspace::copy(const array& from, const array& to) {
  add_primitive(
      dnnl::reorder::primitive_desc(cpu_, from.layout, cpu_, to.layout, primitive_attributes()),
      {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

array workspace::convert(const array& source, const memory_layout& layout) {
  if (source.layout == layout) return source;
  auto converted = allocate(layout);
  copy(source, converted);
  return converted;
}

array workspace::reshape(const array& source, const dims& extents) {
  return source.extents() == extents ? plain(source) : plain(source).seen_as(plain_layout(extents));
}

std::size_t workspace::plan() {
  // Some of oneDNN's kernels load a vector that starts within an array and ends beyond it.
  constexpr std::size_t margin = 4096;
  return plan_memory(buffers_) * sizeof(float) + margin;
}

void workspace::link() {
  memory_ = map_memory(plan());
  for (auto& placed : buffers_)
    if (placed.data == nullptr) placed.data = static_cast<float*>(memory_.get()) + placed.offset;
  for (auto& [description, arguments, primitive, memories, bound] : calls_) {
    primitive = dnnl::primitive(description.get());
    for (const auto& [role, value] : std::exchange(arguments, {}))
      bound.push_back({role, memories.emplace_back(value.layout, cpu_, value.place.get()).get()});
  }
}

void workspace::run(extent tasks) const {
  for (const auto& task : tasks.of(std::span(tasks_))) task();
}

void workspace::touch(const array& used) const {
  if (!used) return;
  auto& owner = *used.place.owner;
  if (!std::exchange(owner.used, true)) owner.first_task = tasks_.size();
  owner.last_task = tasks_.size();
}

}  // namespace covey::engine
