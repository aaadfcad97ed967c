#include "core/inference/probe.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "core/error.hpp"
#include "core/inference/heap.hpp"
#include "core/inference/probe_format.hpp"
#include "core/inference/runtime.hpp"
#include "core/inference/shape_inference.hpp"
#include "core/inference/synthetic.hpp"
#include "core/onnx/package.hpp"
#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace {

// Longer pieces keep more of a real stage's fusions, layouts and cache misses.
constexpr std::uint64_t piece_weights = 32 << 20;
constexpr std::size_t piece_layers = 256;

/// FLOPs a second, for a machine with too little memory to time any layer.
constexpr double nominal_rate = 1e10;

constexpr std::string_view layer_mark = "covey layer ";

/// At least 1, so that every layer gets some time.
double work_of(const outline_layer& layer) { return layer.flops + 1; }

class layer_timer {
public:
  layer_timer(probe_contents contents, int threads, std::optional<std::uint64_t> memory)
      : graph_(std::move(contents.model)),
        inferred_(std::move(contents.inferred)),
        outline_(outline_of(graph_, inferred_)),
        threads_(threads),
        memory_(memory),
        times_(outline_.layers.size()) {
    for (const auto& tensor : outline_.tensors) {
      if (tensor.from) producers_[tensor.name] = *tensor.from;
    }
  }

  std::vector<seconds> run() {
    for (std::size_t first = 0; first < times_.size();) {
      const auto piece = piece_from(first);
      if (piece) time_or_halve(*piece);
      first = (piece ? piece->last : first) + 1;
    }
    return with_estimates();
  }

private:
  /// The cost of a cut after this layer. Unset if no cut is possible there.
  std::optional<std::size_t> cut_penalty(std::size_t layer) const {
    if (layer + 1 == times_.size()) return 0;
    std::size_t penalty = outline_.layers[layer + 1].fused ? outline_.tensors.size() : 0;
    for (const auto& tensor : outline_.tensors) {
      if (tensor.from > layer || tensor.to.empty() || tensor.to.back() <= layer) continue;
      if (!tensor.can_be_sent) return {};
      ++penalty;
    }
    return penalty;
  }

  /// Ends at the narrowest cut in the second half of what fits.
  std::optional<layer_run> piece_from(std::size_t first) const {
    std::vector<std::pair<std::size_t, std::size_t>> ends;  // A layer, and the penalty there.
    std::uint64_t held = 0;
    bool closed = false;
    for (auto last = first; last < times_.size(); ++last) {
      held += outline_.layers[last].memory;
      if (memory_ && runtime_memory() + working_memory(outline_, {first, last}) + held > *memory_)
        break;
      const bool full = held > piece_weights || last - first >= piece_layers;
      if (full && closed) break;
      if (const auto penalty = cut_penalty(last)) {
        ends.emplace_back(last, *penalty);
        closed = closed || *penalty < outline_.tensors.size();
      }
    }
    if (ends.empty()) return {};
    const auto late = std::span(ends).subspan((ends.size() - 1) / 2);
    const auto best = std::min_element(late.rbegin(), late.rend(),
                                       [](auto a, auto b) { return a.second < b.second; });
    return layer_run{first, best->first};
  }

  /// A layer may fail on synthetic values. Halving the piece then still times the other layers.
  void time_or_halve(layer_run piece) {
    try {
      time_piece(piece);
    } catch (const onnxruntime_error&) {
      if (piece.first < piece.last) {
        const auto middle = std::midpoint(piece.first, piece.last);
        time_or_halve({piece.first, middle});
        time_or_halve({middle + 1, piece.last});
      }
    }
    release_free_memory();
  }

  std::vector<runtime_value> inputs_of(layer_run piece) const {
    std::vector<runtime_value> inputs;
    for (const auto tensor : ports_of(outline_, piece).inputs) {
      const auto& sample = inferred_.at(outline_.tensors[tensor].name).sample;
      const auto type = static_cast<element_type>(sample.data_type());
      const std::vector known(sample.raw_data().begin(), sample.raw_data().end());
      inputs.push_back(to_runtime(sample.has_raw_data()
                                      ? owning(type, shape_of(sample), known)
                                      : synthetic_tensor(type, shape_of(sample))));
    }
    return inputs;
  }

  void time_piece(layer_run piece) {
    auto model = stage_model(graph_, inferred_, piece);
    auto node = model.mutable_graph()->mutable_node()->rbegin();
    for (auto layer = piece.last + 1; layer-- > piece.first; ++node)
      node->set_name(fmt::format("{}{};", layer_mark, layer));
    runtime_session session(folder_.write(*make_package(model, synthetic_weights)),
                            {.threads = threads_, .profile = folder_.path() / "profile"});
    const auto inputs = inputs_of(piece);
    // These runs also let ONNX Runtime plan its buffers and touch them.
    for (int run = 0; run < 3; ++run) session.run(inputs);
    const auto shares = shares_of(piece, session.end_profile());
    const auto whole = usual_time(session, inputs);
    for (auto layer = piece.first; layer <= piece.last; ++layer)
      times_[layer] = whole * shares[layer - piece.first];
  }

  /// The lower quartile, since a busy neighbour on the same core only ever adds time.
  seconds usual_time(runtime_session& session, const std::vector<runtime_value>& inputs) const {
    const auto clock = [&] { return threads_ <= 1 ? thread_cpu_time() : now().time_since_epoch(); };
    std::vector<seconds> times;
    seconds spent{};
    while (times.size() < 3 || (times.size() < 15 && spent < seconds(0.1))) {
      const auto start = clock();
      session.run(inputs);
      spent += times.emplace_back(clock() - start);
    }
    std::ranges::sort(times);
    return times[times.size() / 4];
  }

  /// The layer that an optimised node came from. A fused node counts as the layer that does the
  /// work, so that the planner sees no gain in a cut between the fused layers.
  std::optional<std::size_t> layer_of(const node_time& node, layer_run piece) const {
    std::size_t layer = times_.size();
    if (const auto at = node.name.find(layer_mark); at != std::string::npos) {
      std::from_chars(&node.name[at + layer_mark.size()], &node.name[node.name.size()], layer);
    } else {
      // A node in a blocked layout is named after its output, with suffixes.
      for (auto name = node.name; layer == times_.size() && !name.empty();) {
        const auto end = name.rfind('_');
        name.resize(end == std::string::npos ? 0 : end);
        if (const auto found = producers_.find(name); found != producers_.end())
          layer = found->second;
      }
    }
    if (layer < piece.first || layer > piece.last) return {};
    while (layer > piece.first && outline_.layers[layer].fused &&
           outline_.layers[layer].type != node.type) {
      --layer;
    }
    return layer;
  }

  /// Each layer's part of the piece's time. The changes of layout at the piece's ends count for no
  /// layer, since a longer stage has none there.
  std::vector<double> shares_of(layer_run piece, const std::vector<node_time>& nodes) const {
    std::vector<double> shares(piece.last - piece.first + 1);
    double total = 0;
    auto layer = piece.first;
    for (const auto& node : nodes) {
      // Times are rounded down to microseconds.
      const auto time = node.time.count() + 0.5e-6;
      total += time;
      if ((&node == &nodes.front() && node.type == "ReorderInput" && piece.first > 0) ||
          (&node == &nodes.back() && node.type == "ReorderOutput" &&
           piece.last + 1 < times_.size())) {
        continue;
      }
      layer = layer_of(node, piece).value_or(layer);
      shares[layer - piece.first] += time;
    }
    if (nodes.empty()) {
      for (std::size_t index = 0; index < shares.size(); ++index)
        total += shares[index] = work_of(outline_.layers[piece.first + index]);
    }
    for (auto& share : shares) share /= total;
    return shares;
  }

  std::vector<seconds> with_estimates() const {
    double work = 0;
    seconds spent{};
    for (std::size_t layer = 0; layer < times_.size(); ++layer) {
      if (const auto& time = times_[layer]) {
        work += work_of(outline_.layers[layer]);
        spent += *time;
      }
    }
    const double rate = spent > seconds(0) ? work / spent.count() : nominal_rate;
    std::vector<seconds> times(times_.size());
    for (std::size_t layer = 0; layer < times.size(); ++layer)
      times[layer] = times_[layer].value_or(seconds(work_of(outline_.layers[layer]) / rate));
    return times;
  }

  layer_graph graph_;
  inferred_values inferred_;
  model_outline outline_;
  int threads_;
  std::optional<std::uint64_t> memory_;
  std::vector<std::optional<seconds>> times_;
  std::map<std::string, std::size_t> producers_;
  package_folder folder_;
};

}  // namespace

std::vector<seconds> time_probe(std::span<const std::byte> probe, int threads,
                                std::optional<std::uint64_t> memory) try {
  return layer_timer(decode_probe(probe), threads, memory).run();
} catch (const damaged_model& error) {
  throw protocol_error("the model's probe is not valid: {}", error.what());
} catch (const std::out_of_range&) {
  throw protocol_error("the model's probe is not valid: it does not describe every tensor");
}

}  // namespace covey
