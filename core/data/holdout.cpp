#include "core/data/holdout.hpp"

#include <zlib.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/maths/random.hpp"

namespace covey {
namespace {

constexpr std::size_t one_in = 10;

/// One of every ten samples of a class. The file's first is among them, so that there is one.
std::vector<bool> by_place(const dataset& samples, std::uint64_t seed) {
  const auto labels = samples.labels();
  std::vector<std::uint64_t> seen(labels.empty() ? 1 : samples.classes());
  std::vector<std::uint64_t> chosen(seen.size());  // Among the class's present ten.
  std::vector<bool> held(samples.size());
  for (std::size_t index = 0; index < held.size(); ++index) {
    const std::size_t label = labels.empty() ? 0 : labels[index];
    const auto place = seen[label]++;
    if (place % one_in == 0) {
      const auto name = labels.empty() ? 0 : hash_of_name(samples.class_names()[label]);
      const bool is_first_ten = place == 0 && (labels.empty() || labels[index] == labels[0]);
      chosen[label] =
          is_first_ten ? 0
                       : random_stream(seed, purpose::holdout, name, place / one_in).below(one_in);
    }
    held[index] = place % one_in == chosen[label];
  }
  return held;
}

/// Each sample's name draws a number, and the lowest tenth of the range is held out.
std::vector<bool> by_name(std::span<const std::uint32_t> names, std::uint64_t seed) {
  std::vector<double> draws;
  for (const auto name : names)
    draws.push_back(random_stream(seed, purpose::holdout, name).uniform());
  const auto [least, most] = std::ranges::minmax(draws);
  std::vector<bool> held(draws.size());
  for (std::size_t index = 0; index < held.size(); ++index) {
    held[index] = draws[index] == least || (draws[index] < 1.0 / one_in && draws[index] < most);
  }
  return held;
}

std::vector<bool> last_tenth(std::span<const std::uint32_t> order) {
  std::vector<bool> held(order.size());
  for (const auto index : order.last(std::max<std::size_t>(order.size() / one_in, 1)))
    held[index] = true;
  return held;
}

std::vector<bool> held_out(data_part& whole, std::uint64_t seed, holdout_rule rule) {
  const auto& samples = *whole.samples;
  // Neighbouring passages of a text are too alike to divide between training and test.
  if (samples.task() == task_kind::next_token) return last_tenth(whole.indices);
  if (rule == holdout_rule::stable) {
    return samples.name_hashes().empty() ? by_place(samples, seed)
                                         : by_name(samples.name_hashes(), seed);
  }
  random_stream(seed, purpose::holdout).shuffle(std::span(whole.indices));
  return last_tenth(whole.indices);
}

}  // namespace

std::uint32_t hash_of_name(std::string_view name) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(name.data()), name.size());
}

data_source hold_out_a_tenth(data_part whole, std::uint64_t seed, holdout_rule rule) {
  if (whole.indices.size() < 2) {
    throw input_error("{}: one sample is too few both to train and to test on",
                      whole.samples->origin());
  }
  auto held = held_out(whole, seed, rule);
  if (std::ranges::count(held, false) == 0) held.back() = false;
  data_source parts{std::move(whole)};
  parts.test.samples = parts.train.samples;
  parts.train.indices.clear();
  for (std::uint32_t index = 0; index < held.size(); ++index)
    (held[index] ? parts.test : parts.train).indices.push_back(index);
  return parts;
}

}  // namespace covey
