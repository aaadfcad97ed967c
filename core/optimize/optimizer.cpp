#include "core/optimize/optimizer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "core/maths/kernels.hpp"

namespace covey {
namespace {

bool is_adam(optimizer_kind kind) {
  return kind == optimizer_kind::adam || kind == optimizer_kind::adamw;
}

sgd_factors sgd_step(const optimizer_settings& settings, double rate) {
  return {.rate = static_cast<float>(rate),
          .weight_decay = static_cast<float>(settings.weight_decay),
          .momentum = static_cast<float>(settings.momentum),
          .nesterov = settings.kind == optimizer_kind::nesterov};
}

adam_factors adam_step(const optimizer_settings& settings, double rate, double beta1_power,
                       double beta2_power) {
  const bool decoupled = settings.kind == optimizer_kind::adamw;
  return {.weight_decay = static_cast<float>(decoupled ? 0 : settings.weight_decay),
          .shrink = static_cast<float>(decoupled ? 1 - rate * settings.weight_decay : 1),
          .beta1 = static_cast<float>(settings.beta1),
          .beta1_complement = static_cast<float>(1 - settings.beta1),
          .beta2 = static_cast<float>(settings.beta2),
          .beta2_complement = static_cast<float>(1 - settings.beta2),
          .step_size = static_cast<float>(rate / (1 - beta1_power)),
          .root_scale = static_cast<float>(1 / std::sqrt(1 - beta2_power)),
          .epsilon = static_cast<float>(settings.epsilon)};
}

}  // namespace

double rate_at(const optimizer_settings& settings, std::uint64_t step) {
  if (step == 0 || settings.decay_every == 0 || settings.total_steps == 0) {
    throw std::invalid_argument(
        fmt::format("step {}, decay_every {} and total_steps {} must all be at least 1", step,
                    settings.decay_every, settings.total_steps));
  }
  const auto done = step - 1;
  switch (settings.schedule) {
    case rate_schedule::constant:
      break;
    case rate_schedule::step: {
      const std::uint64_t decays = done / settings.decay_every;
      return settings.rate * std::pow(settings.decay_factor, static_cast<double>(decays));
    }
    case rate_schedule::cosine: {
      const auto progress = static_cast<double>(done) / static_cast<double>(settings.total_steps);
      return settings.rate * (1 + std::cos(std::numbers::pi * std::min(progress, 1.0))) / 2;
    }
  }
  return settings.rate;
}

std::size_t moments_of(optimizer_kind kind) {
  if (is_adam(kind)) return 2;
  return kind == optimizer_kind::sgd ? 0 : 1;
}

optimizer::optimizer(const optimizer_settings& settings, std::size_t size)
    : settings_(settings), size_(size) {
  if (moments_of(settings.kind) > 0) state_.first_moment.resize(size);
  if (moments_of(settings.kind) > 1) state_.second_moment.resize(size);
}

void optimizer::begin_step(std::uint64_t step) {
  rate_ = rate_at(settings_, step);
  ++state_.updates;
  beta1_power_ = std::pow(settings_.beta1, static_cast<double>(state_.updates));
  beta2_power_ = std::pow(settings_.beta2, static_cast<double>(state_.updates));
}

void optimizer::update(std::size_t offset, std::span<float> parameters,
                       std::span<const float> gradients) {
  const auto size = parameters.size();
  if (state_.updates == 0)
    throw std::logic_error(
        fmt::format("an update at offset {} came before the first step", offset));
  if (gradients.size() != size || offset > size_ || size > size_ - offset) {
    throw std::invalid_argument(
        fmt::format("{} parameters and {} gradients from offset {} do not fit an optimiser of {}",
                    size, gradients.size(), offset, size_));
  }

  if (settings_.kind == optimizer_kind::sgd) {
    kernels().sgd(sgd_step(settings_, rate_), parameters.data(), gradients.data(), size);
  } else if (is_adam(settings_.kind)) {
    kernels().adam(adam_step(settings_, rate_, beta1_power_, beta2_power_), parameters.data(),
                   gradients.data(), state_.first_moment.data() + offset,
                   state_.second_moment.data() + offset, size);
  } else {
    kernels().momentum(sgd_step(settings_, rate_), parameters.data(), gradients.data(),
                       state_.first_moment.data() + offset, size);
  }
}

}  // namespace covey
