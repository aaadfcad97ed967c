#include <random>
#include <string>
#include <utility>

#include "core/compress/compressor.hpp"
#include "core/graph/builtin.hpp"
#include "core/maths/vector.hpp"
#include "core/sync/block_map.hpp"
#include "workload.hpp"

namespace covey {
namespace {

/// Residues grow for a while before they settle, and the share that AdaComp sends with them.
constexpr int warm_up_steps = 40;

/// A worker's side and a shard's side of one model's upload.
class upload {
public:
  upload(const model_layout& layout, compressor_kind kind)
      : packer_({.kind = kind}),
        blocks_(layout, 1),
        noise_(2 * layout.size()),
        residue_(layout.size()),
        next_residue_(layout.size()),
        sum_(layout.size()) {
    std::normal_distribution<float> normal;
    for (auto& value : noise_) value = normal(engine_);
  }

  /// Returns the packed bytes. Each update is another window on the noise.
  std::size_t step() {
    const auto update = std::span(noise_).subspan(engine_() % sum_.size());
    std::size_t bytes = 0;
    for (std::uint32_t index = 0; index < blocks_.size(); ++index) {
      const auto& part = blocks_[index];
      const auto packed =
          packer_.pack(index, part.kind, part.range.of(update), part.range.of(std::span(residue_)),
                       part.range.of(std::span(next_residue_)));
      add_update(packed, 1, part.range.of(std::span(sum_)));
      bytes += packed.bytes.size();
    }
    residue_.swap(next_residue_);
    return bytes;
  }

private:
  compressor packer_;
  std::mt19937 engine_;
  block_map blocks_;
  std::vector<float> noise_, residue_, next_residue_, sum_;
};

void measure_upload(benchmark::State& state, const std::string& model, compressor_kind kind) {
  const auto layout = builtin_model({model, {1, 28, 28}, 10}).layout;
  upload subject(layout, kind);
  for (int step = 0; step < warm_up_steps; ++step) subject.step();
  std::size_t bytes = 0;
  while (state.KeepRunning()) bytes += subject.step();
  const auto entries = state.iterations() * static_cast<std::int64_t>(layout.size());
  state.SetItemsProcessed(entries);
  state.counters["ratio"] =
      sizeof(float) * static_cast<double>(entries) / static_cast<double>(bytes);
  state.SetLabel(std::string(instruction_set()));
}

void pack_and_unpack(benchmark::State& state, compressor_kind kind) {
  measure_upload(state, "vgg16s", kind);
}

void pack_lenet5_and_unpack(benchmark::State& state, compressor_kind kind) {
  measure_upload(state, "lenet5", kind);
}

/// One block, of which the given percentage has changed.
void pack_exact_block(benchmark::State& state) {
  const auto before = random_weights(max_block_size, 1);
  auto after = before;
  random_stream random(2, purpose::sampling);
  for (auto& value : after) {
    if (std::cmp_less(random.below(100), state.range(0))) value += 1;
  }
  while (state.KeepRunning()) benchmark::DoNotOptimize(pack_exact(0, before, after));
}

constexpr auto ms = benchmark::kMillisecond;
constexpr auto us = benchmark::kMicrosecond;
BENCHMARK_CAPTURE(pack_and_unpack, adacomp, compressor_kind::adacomp)->Unit(ms);
BENCHMARK_CAPTURE(pack_and_unpack, local_selection, compressor_kind::local_selection)->Unit(ms);
BENCHMARK_CAPTURE(pack_and_unpack, dryden, compressor_kind::dryden)->Unit(ms);
BENCHMARK_CAPTURE(pack_and_unpack, ternary, compressor_kind::ternary)->Unit(ms);
BENCHMARK_CAPTURE(pack_lenet5_and_unpack, adacomp, compressor_kind::adacomp)->Unit(us);
BENCHMARK_CAPTURE(pack_lenet5_and_unpack, ternary, compressor_kind::ternary)->Unit(us);
BENCHMARK(pack_exact_block)->Arg(5)->Arg(50)->Arg(100)->Unit(us);

}  // namespace
}  // namespace covey
