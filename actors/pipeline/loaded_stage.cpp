#include "actors/pipeline/loaded_stage.hpp"

#include "core/error.hpp"
#include "core/generate/decoder_stage.hpp"
#include "core/pipeline/bundle.hpp"

namespace covey {
namespace {

class stateless_stage : public loaded_stage {
public:
  stateless_stage(const std::filesystem::path& package, int threads) : session_(package, threads) {}

  stage_outcome run(std::uint64_t item, const std::vector<tensor_value>& inputs,
                    bool is_bundle) override {
    if (is_bundle) return run_bundle(inputs);
    stage_outcome outcome;
    outcome.outputs = run_item(item, inputs, outcome);
    return outcome;
  }

private:
  std::vector<tensor_value> run_item(std::uint64_t item, const std::vector<tensor_value>& inputs,
                                     stage_outcome& outcome) try {
    return session_.run(inputs);
  } catch (const input_error& error) {
    outcome.refused.push_back({0, item, error.what()});
    return {};
  }

  /// The items run one by one, since a model need not treat the rows of a batch apart.
  stage_outcome run_bundle(const std::vector<tensor_value>& packed) {
    std::map<std::uint64_t, std::vector<tensor_value>> items;
    for (const auto& input : packed) {
      for (auto& [item, value] : unpack_bundle(input)) items[item].push_back(std::move(value));
    }
    stage_outcome outcome{.items = 0};
    std::vector<bundle> outputs;
    for (const auto& [item, inputs] : items) {
      if (inputs.size() < packed.size()) continue;  // It has failed in an earlier stage.
      auto made = run_item(item, inputs, outcome);
      outputs.resize(std::max(outputs.size(), made.size()));
      for (std::size_t port = 0; port < made.size(); ++port)
        outputs[port][item] = std::move(made[port]);
      ++outcome.items;
    }
    for (const auto& output : outputs) outcome.outputs.push_back(pack_bundle(output));
    return outcome;
  }

  stage_session session_;
};

class stage_with_cache : public loaded_stage {
public:
  stage_with_cache(const std::filesystem::path& package, int threads, const cache_settings& cache)
      : stage_(package, threads, cache) {}

  stage_outcome run(std::uint64_t item, const std::vector<tensor_value>& inputs,
                    bool /*is_bundle*/) override try {
    auto step = unpack_step(inputs.at(0));
    const bool decodes = step.length() == 1 && !step.choices.empty();
    const auto more_rows = static_cast<std::uint32_t>(decodes ? step.rows() - 1 : 0);
    return {{pack_step(stage_.run(std::move(step)))}, {}, decodes ? 1U : 0U, more_rows};
  } catch (const input_error& error) {
    return {{}, {{0, item, error.what()}}, 0};
  }

private:
  decoder_stage stage_;
};

}  // namespace

std::unique_ptr<loaded_stage> load_stage(const std::filesystem::path& package, int threads,
                                         const cache_settings& cache) {
  if (cache.slots > 0) return std::make_unique<stage_with_cache>(package, threads, cache);
  return std::make_unique<stateless_stage>(package, threads);
}

}  // namespace covey
