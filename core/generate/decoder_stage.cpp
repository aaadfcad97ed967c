#include "core/generate/decoder_stage.hpp"

#include <onnx/onnx_pb.h>
#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/inference/heap.hpp"

namespace covey {
namespace {

/// A matrix with a row for each of the step's, as int64 or int32.
tensor_value integers(element_type type, const decoder_step& step, std::int64_t columns,
                      auto entry) {
  std::vector<std::int64_t> values;
  values.reserve(step.rows() * columns);
  for (std::int64_t row = 0; row < step.rows(); ++row) {
    for (std::int64_t column = 0; column < columns; ++column) values.push_back(entry(row, column));
  }
  if (type == element_type::int32)
    return owning(type, {step.rows(), columns},
                  std::vector<std::int32_t>(values.begin(), values.end()));
  return owning(element_type::int64, {step.rows(), columns}, std::move(values));
}

std::int64_t first_scored(const decoder_step& step) {
  if (step.rows() == 0) return 0;
  return step.choices.empty() ? INT64_MAX : -1;
}

std::vector<token_id> choose_tokens(const tensor_value& logits,
                                    const std::vector<sampling>& choices) {
  std::vector<float> widened;
  if (logits.type != element_type::float32) {
    widened.resize(logits.bytes.size() / size_of(logits.type));
    for (std::size_t at = 0; at < widened.size(); ++at)
      widened[at] = static_cast<float>(number_at(logits, at));
  }
  const auto scores =
      logits.type == element_type::float32 ? logits.as<float>() : std::span<const float>(widened);
  std::vector<token_id> tokens;
  for (const auto& how : choices) {
    const auto vocabulary = scores.size() / choices.size();
    tokens.push_back(sample_token(scores.subspan(tokens.size() * vocabulary, vocabulary), how));
  }
  return tokens;
}

}  // namespace

decoder_stage::decoder_stage(const std::filesystem::path& package, int threads,
                             const cache_settings& cache) try
    : settings_(cache),
      session_(std::make_unique<runtime_session>(
          package, session_settings{.threads = threads, .shapes_repeat = false})) {
  const auto& inputs = session_->input_names();
  const auto& outputs = session_->output_names();
  has_head_ = std::ranges::count(inputs, first_scored_port) > 0;
  for (std::size_t port = 0; port < inputs.size(); ++port) {
    const auto type = session_->input_type(port).tensor_type();
    input_types_.push_back(static_cast<element_type>(type.elem_type()));
    if (!inputs[port].starts_with(past_prefix) || type.shape().dim_size() != 4) continue;
    const auto present = std::string(present_prefix) + inputs[port].substr(past_prefix.size());
    past_inputs_[std::ranges::find(outputs, present) - outputs.begin()] = port;
    caches_.try_emplace(port, input_types_.back(), type.shape().dim(1).dim_value(),
                        type.shape().dim(3).dim_value(), cache);
  }
} catch (const onnxruntime_error& refusal) {
  throw input_error("ONNX Runtime cannot load a stage of the model: {}", refusal.what());
}

decoder_stage::~decoder_stage() {
  caches_.clear();
  session_.reset();
  release_free_memory();
}

std::vector<std::string> decoder_stage::carried_inputs() const {
  auto names = session_->input_names();
  std::erase_if(names, [](const std::string& name) {
    return name == ids_port || name == mask_port || name == positions_port ||
           name == first_scored_port || name.starts_with(past_prefix);
  });
  return names;
}

void decoder_stage::check(const decoder_step& step) const {
  const auto rows = step.rows();
  if (rows == 0) return;
  const auto [earliest, latest] = std::ranges::minmax(step.starts);
  if (step.first_slot < 0 || step.first_slot > settings_.slots - rows || step.length() == 0 ||
      earliest < 0 || latest > settings_.context - step.length() ||
      (rows > 1 && (!settings_.in_place || step.length() > 1)) ||
      (!step.choices.empty() && std::ssize(step.choices) != rows)) {
    throw protocol_error("a step of {} rows of {} tokens does not fit the cache", rows,
                         step.length());
  }
}

tensor_value decoder_stage::input_for(std::size_t port, const decoder_step& step) const {
  const auto& name = session_->input_names()[port];
  if (name == first_scored_port)
    return owning(element_type::int64, {1}, std::vector{first_scored(step)});
  if (step.rows() > 0) {
    const auto type = input_types_[port];
    const auto length = step.length();
    if (const auto cache = caches_.find(port); cache != caches_.end())
      return cache->second.past(step);
    if (name == ids_port)
      return integers(type, step, length,
                      [&](auto row, auto at) { return step.tokens[row * length + at]; });
    if (name == positions_port)
      return integers(type, step, length, [&](auto row, auto at) { return step.starts[row] + at; });
    if (name == mask_port) {
      return integers(type, step, std::ranges::max(step.starts) + length,
                      [&](auto row, auto at) { return at < step.starts[row] + length ? 1 : 0; });
    }
  }
  if (const auto* carried = find_value(step.tensors, name)) return *carried;
  throw protocol_error("a step came without tensor \"{}\"", name);
}

decoder_step decoder_stage::run(decoder_step step) try {
  check(step);
  return run_checked(std::move(step));
} catch (const onnxruntime_crash&) {
  throw;  // Every sequence's cache is lost with the session, so this is the node's failure.
} catch (const onnxruntime_error& refusal) {
  throw input_error("the model refuses its input: {}", refusal.what());
}

decoder_step decoder_stage::run_checked(decoder_step step) {
  const bool is_cached = step.rows() > 0;
  const auto& names = session_->output_names();
  std::vector<runtime_value> inputs(input_types_.size());
  for (std::size_t port = 0; port < inputs.size(); ++port)
    inputs[port] = to_runtime(input_for(port, step));
  std::vector<runtime_value> outputs(names.size());
  if (is_cached && settings_.in_place) {
    for (const auto& [output, input] : past_inputs_) outputs.at(output) = inputs[input];
  }
  outputs = session_->run(inputs, std::move(outputs));

  // Shapes may be needed further on, but an activation only by the next layer.
  if (is_cached) {
    std::erase_if(step.tensors, [&](const named_value& carried) {
      return has_head_ || (carried.value.type != element_type::int64 &&
                           std::ranges::count(session_->input_names(), carried.name) > 0);
    });
  }
  for (std::size_t port = 0; port < outputs.size(); ++port) {
    if (is_cached && past_inputs_.contains(port)) {
      if (!settings_.in_place)
        caches_.at(past_inputs_.at(port)).keep(step, from_runtime(outputs[port]));
    } else if (!is_cached || !has_head_) {
      step.tensors.push_back({names[port], from_runtime(outputs[port])});
    } else if (names[port] == logits_port) {
      step.tokens = choose_tokens(from_runtime(outputs[port]), step.choices);
    }
  }
  return step;
}

}  // namespace covey
