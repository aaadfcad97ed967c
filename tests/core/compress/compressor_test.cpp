#include "core/compress/compressor.hpp"

#include <rapidcheck.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numeric>

#include "tests/core/maths/random_floats.hpp"

using namespace covey;
using testing::random_floats;

namespace {

using floats = std::vector<float>;

constexpr std::array kinds{compressor_kind::adacomp, compressor_kind::local_selection,
                           compressor_kind::dryden, compressor_kind::ternary};

struct outcome {
  floats sent, residue;
  std::size_t bytes = 0;
};

outcome run(compressor& subject, const floats& update, const floats& residue,
            layer_kind kind = layer_kind::dense) {
  outcome result{floats(update.size()), floats(update.size())};
  const auto block = subject.pack(0, kind, update, residue, result.residue);
  add_update(block, 1, result.sent);
  result.bytes = block.bytes.size();
  return result;
}

outcome run(const compression_settings& settings, const floats& update, const floats& residue) {
  compressor subject(settings);
  return run(subject, update, residue);
}

floats plus(floats a, const floats& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}

floats plain_binned(const floats& g, const floats& update, std::size_t bin, bool adaptive) {
  floats peaks((g.size() + bin - 1) / bin);
  for (std::size_t i = 0; i < g.size(); ++i) {
    peaks[i / bin] = std::max(peaks[i / bin], std::abs(g[i]));
  }
  const auto scale = static_cast<float>(std::accumulate(peaks.begin(), peaks.end(), 0.0) /
                                        static_cast<double>(peaks.size()));
  floats sent(g.size());
  std::vector<bool> served(peaks.size());
  for (std::size_t i = 0; i < g.size(); ++i) {
    const bool chosen = adaptive ? std::abs(g[i] + update[i]) >= peaks[i / bin]
                                 : std::abs(g[i]) == peaks[i / bin] && !served[i / bin];
    if (!chosen || g[i] == 0) continue;
    sent[i] = std::copysign(scale, g[i]);
    served[i / bin] = true;
  }
  return sent;
}

floats plain_top_share(const floats& g, double share, bool mean_by_sign) {
  std::vector<std::size_t> order(g.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return std::abs(g[a]) > std::abs(g[b]); });
  order.resize(std::max(1L, std::lround(share * static_cast<double>(g.size()))));
  std::erase_if(order, [&](auto i) { return g[i] == 0; });
  std::sort(order.begin(), order.end());
  std::array<double, 2> totals{};
  std::array<double, 2> counts{};
  const auto group = [&](auto i) { return mean_by_sign && g[i] < 0; };
  for (const auto i : order) {
    totals[group(i)] += std::abs(g[i]);
    counts[group(i)] += 1;
  }
  floats sent(g.size());
  for (const auto i : order) {
    sent[i] = std::copysign(static_cast<float>(totals[group(i)] / counts[group(i)]), g[i]);
  }
  return sent;
}

floats plain(const compression_settings& settings, const floats& update, const floats& residue) {
  const auto g = plus(residue, update);
  const auto kind = settings.kind;
  if (kind == compressor_kind::dryden || kind == compressor_kind::ternary) {
    return plain_top_share(g, settings.share, kind == compressor_kind::dryden);
  }
  return plain_binned(g, update, settings.dense_bin, kind == compressor_kind::adacomp);
}

template <class T>
T any_in(T low, T high) {
  return *rc::gen::resize(100, rc::gen::inRange<T>(low, high + 1));
}

compression_settings any_settings() {
  return {.kind = *rc::gen::elementOf(kinds),
          .dense_bin = any_in(1U, *rc::gen::element(20U, 600U)),
          .share = any_in(1, *rc::gen::element(100, 1000)) / 1000.0};
}

std::size_t any_size() { return any_in<std::size_t>(1, *rc::gen::element(20, 700, 16'000)); }

/// Gaussian, or rounded so that zeros and ties abound.
floats any_values(std::size_t size) {
  auto values = random_floats(size, *rc::gen::arbitrary<std::uint64_t>());
  if (const float grain = *rc::gen::element(0.0F, 0.25F, 5.0F); grain > 0) {
    for (auto& value : values) value = grain * std::round(value / grain);
  }
  return values;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(compression)

// G is 4 -3 1 | 0 -2 1.5, so the peaks are 4 and 2; H is 4 -5 2 | 3 -1 1.5.
BOOST_AUTO_TEST_CASE(each_method_gives_its_worked_example) {
  const floats update{0, -2, 1, 3, 1, 0};
  const floats residue{4, -1, 0, -3, -3, 1.5};
  const auto sent = [&](compressor_kind kind) {
    return run({.kind = kind, .dense_bin = 3, .share = 0.5}, update, residue).sent;
  };
  BOOST_TEST(sent(compressor_kind::adacomp) == floats({3, -3, 0, 0, 0, 0}));
  BOOST_TEST(sent(compressor_kind::local_selection) == floats({3, 0, 0, 0, -3, 0}));
  BOOST_TEST(sent(compressor_kind::dryden) == floats({4, -2.5, 0, 0, -2.5, 0}));
  BOOST_TEST(sent(compressor_kind::ternary) == floats({3, -3, 0, 0, -3, 0}));
}

BOOST_AUTO_TEST_CASE(each_method_equals_a_plain_loop_whatever_it_packed_before) {
  BOOST_TEST(rc::check([] {
    const auto settings = any_settings();
    compressor subject(settings);
    for (int block = 0; block < 4; ++block) {
      const auto update = any_values(any_size());
      const auto residue = any_values(update.size());
      RC_ASSERT(run(subject, update, residue).sent == plain(settings, update, residue));
    }
  }));
}

BOOST_AUTO_TEST_CASE(what_was_sent_plus_the_residue_equals_what_came_in) {
  BOOST_TEST(rc::check([] {
    compressor subject(any_settings());
    floats residue(any_size());
    floats came_in = residue;
    floats sent = residue;
    for (int step = 0; step < 5; ++step) {
      const auto update = any_values(residue.size());
      const auto result = run(subject, update, residue);
      came_in = plus(came_in, update);
      sent = plus(sent, result.sent);
      residue = result.residue;
    }
    float error = 0;
    for (std::size_t i = 0; i < sent.size(); ++i) {
      error = std::max(error, std::abs(sent[i] + residue[i] - came_in[i]));
    }
    RC_ASSERT(error < 1e-4F);
  }));
}

BOOST_AUTO_TEST_CASE(the_largest_share_is_found_when_large_entries_recur_at_any_period) {
  const compression_settings settings{.kind = compressor_kind::ternary};
  const floats zeros(4000);
  for (std::size_t period = 2; period < 100; ++period) {
    auto update = random_floats(zeros.size(), period);
    for (std::size_t i = 0; i < update.size(); i += period) update[i] += 100;
    BOOST_TEST(run(settings, update, zeros).sent == plain(settings, update, zeros));
  }
}

BOOST_AUTO_TEST_CASE(the_kind_of_layer_chooses_the_bin) {
  compressor subject({.kind = compressor_kind::local_selection});
  const auto update = random_floats(1000, 1);
  const auto entries = [&](layer_kind kind) {
    const auto sent = run(subject, update, floats(1000), kind).sent;
    return 1000 - std::count(sent.begin(), sent.end(), 0.0F);
  };
  BOOST_TEST(entries(layer_kind::convolution) == 20);
  BOOST_TEST(entries(layer_kind::dense) == 2);
}

BOOST_AUTO_TEST_CASE(a_block_of_zeros_takes_one_byte) {
  const floats zeros(1000);
  for (const auto kind : kinds) {
    const auto result = run({.kind = kind}, zeros, zeros);
    BOOST_TEST(result.bytes == 1);
    BOOST_TEST(result.sent == zeros);
  }
}

BOOST_AUTO_TEST_CASE(random_positions_cost_within_three_percent_of_their_entropy) {
  const double entropy = -0.05 * std::log2(0.05) - 0.95 * std::log2(0.95);
  const auto result =
      run({.kind = compressor_kind::ternary}, random_floats(16'000, 1), floats(16'000));
  BOOST_TEST(8.0 * static_cast<double>(result.bytes) < 1.03 * 16'000 * (entropy + 0.05));
}

BOOST_AUTO_TEST_CASE(senseless_settings_and_sizes_are_refused) {
  constexpr auto kind = compressor_kind::adacomp;
  for (const auto& settings :
       std::vector<compression_settings>{{},
                                         {.kind = kind, .convolution_bin = 0},
                                         {.kind = kind, .dense_bin = 0},
                                         {.kind = kind, .share = 0},
                                         {.kind = kind, .share = 1.5}}) {
    BOOST_CHECK_THROW(compressor{settings}, std::invalid_argument);
  }
  BOOST_CHECK_THROW(run({.kind = kind}, floats(3), floats(2)), std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
