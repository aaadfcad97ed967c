#include "core/generate/decoder_probe.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/error.hpp"
#include "core/generate/decoder_stage.hpp"
#include "core/inference/outline.hpp"
#include "core/inference/synthetic.hpp"
#include "core/onnx/package.hpp"

namespace covey {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(decoder_probe, first_stage, last_stage, first_layers, flops,
                                   head_flops, last_memory, context, appends_in_place)

namespace {

constexpr std::int64_t timed_rows = 4;
constexpr std::int64_t timed_piece = 32;
/// Attention takes longer as a sequence grows. It is timed after this many tokens.
constexpr std::int64_t timed_past = 128;

/// Of wall time over CPU time. Above it, the core is taken to be shared or throttled.
constexpr double least_stretch = 1.3;

/// Seconds for each kind of step, or the ratio of such seconds.
struct step_times {
  double one = 0;     ///< A token of one sequence.
  double batch = 0;   ///< A token of each of `timed_rows`.
  double prompt = 0;  ///< One token of a piece.
};

class decoder_timer {
public:
  decoder_timer(const decoder_probe& probe, int threads)
      : threads_(threads),
        cache_{timed_rows, static_cast<std::uint32_t>(timed_past + timed_piece),
               probe.appends_in_place} {
    if (probe.context > 0) cache_.context = std::min<std::int64_t>(cache_.context, probe.context);
    const auto piece =
        std::max<std::int64_t>(1, std::min<std::int64_t>(timed_piece, cache_.context / 2));
    // Only a cache in place can be taken to hold tokens that it was never given.
    const auto past = cache_.in_place ? cache_.context - piece : piece;
    const auto rows = cache_.in_place ? timed_rows : 1;
    prompt_ = {0, {cache_.in_place ? past : 0}, std::vector<token_id>(piece)};
    one_ = {0, {past}, {0}};
    batch_ = {0, std::vector(rows, past), std::vector<token_id>(rows)};
  }

  /// The stage takes over what the one before has left in the steps.
  void load(const std::string& model) {
    stage_.reset();
    stage_.emplace(folder_.write(*make_package(parse_model(model), synthetic_weights)), threads_,
                   cache_);
    for (auto* step : {&prompt_, &one_, &batch_}) rename_for_stage(step->tensors);
  }

  step_times time(bool scored) {
    one_.choices.resize(scored ? 1 : 0);
    batch_.choices.resize(scored ? batch_.rows() : 0);
    const auto prompt = usual_time(prompt_, 2) / static_cast<double>(prompt_.length());
    const auto one = usual_time(one_, 5);
    return {one, cache_.in_place ? usual_time(batch_, 3) : timed_rows * one, prompt};
  }

  void pass_on() {
    for (auto* step : {&prompt_, &one_, &batch_}) *step = stage_->run(*step);
  }

private:
  /// Between any two layers, the same kinds of tensors cross in the same order.
  void rename_for_stage(named_values& carried) const {
    auto missing = stage_->carried_inputs();
    const auto wanted = missing;
    std::erase_if(missing, [&](auto& name) { return find_value(carried, name) != nullptr; });
    auto next = missing.begin();
    for (auto& [name, value] : carried) {
      if (next != missing.end() && std::ranges::count(wanted, name) == 0) name = *next++;
    }
  }

  /// The median after a first run. With one thread it is CPU time, which a brief disturbance leaves
  /// alone, unless the thread gets only a part of a core.
  double usual_time(const decoder_step& step, std::size_t least_runs) {
    const auto clock = [&] { return threads_ <= 1 ? thread_cpu_time() : now().time_since_epoch(); };
    stage_->run(step);
    const auto began = now();
    std::vector<double> times;
    while (times.size() < least_runs ||
           (times.size() < 25 && std::reduce(times.begin(), times.end()) < 0.05)) {
      const auto start = clock();
      stage_->run(step);
      times.push_back((clock() - start).count());
    }
    const auto stretch = (now() - began).count() / std::reduce(times.begin(), times.end(), 1e-9);
    std::ranges::sort(times);
    return times[(times.size() - 1) / 2] * (stretch > least_stretch ? stretch : 1);
  }

  int threads_;
  cache_settings cache_;
  package_folder folder_;
  std::optional<decoder_stage> stage_;
  decoder_step prompt_;
  decoder_step one_;
  decoder_step batch_;
};

step_times scaled(const step_times& times, double factor) {
  return {times.one * factor, times.batch * factor, times.prompt * factor};
}

void add_layer(layer_timings& timings, const step_times& times) {
  const auto one = std::max(times.one, 1e-9);
  timings.layer_seconds.push_back(one);
  timings.row_shares.push_back(std::clamp((times.batch / one - 1) / (timed_rows - 1), 0.0, 1.0));
  timings.prompt_shares.push_back(times.prompt / one);
}

layer_timings time_layers(const decoder_probe& probe, int threads,
                          std::optional<std::uint64_t> memory) {
  decoder_timer timer(probe, threads);
  layer_timings timings;
  step_times per_flop;
  if (probe.first_layers > 0) {
    timer.load(probe.first_stage);
    const auto timed = std::span(probe.flops).first(probe.first_layers);
    per_flop = scaled(timer.time(false), 1 / std::reduce(timed.begin(), timed.end(), 1.0));
    timer.pass_on();
  }
  for (const auto flops : std::span(probe.flops).first(probe.flops.size() - 1))
    add_layer(timings, scaled(per_flop, flops));

  auto last = scaled(per_flop, probe.flops.back());
  last.prompt = per_flop.prompt * (probe.flops.back() - probe.head_flops);
  if (probe.first_layers == 0 ||
      runtime_memory() + 2 * probe.last_memory <= memory.value_or(UINT64_MAX)) {
    try {
      timer.load(probe.last_stage);
      last = timer.time(true);
    } catch (const std::runtime_error&) {
      if (probe.first_layers == 0)
        throw;  // Else its inputs were not like the first layers' outputs.
    }
  }
  add_layer(timings, last);
  return timings;
}

}  // namespace

std::vector<std::byte> encode_decoder_probe(const decoder_probe& probe) {
  const auto packed = nlohmann::json::to_msgpack(probe);
  const auto bytes = std::as_bytes(std::span(packed));
  return {bytes.begin(), bytes.end()};
}

layer_timings time_decoder(std::span<const std::byte> bytes, int threads,
                           std::optional<std::uint64_t> memory) try {
  const auto* start = reinterpret_cast<const char*>(bytes.data());
  const auto probe = nlohmann::json::from_msgpack(start, start + bytes.size()).get<decoder_probe>();
  if (probe.first_layers >= probe.flops.size()) throw damaged_model("it has too few layers");
  return time_layers(probe, threads, memory);
} catch (const nlohmann::json::exception& error) {
  throw protocol_error("the model's probe is not valid: {}", error.what());
} catch (const damaged_model& error) {
  throw protocol_error("the model's probe is not valid: {}", error.what());
}

}  // namespace covey
