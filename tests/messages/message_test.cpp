#include "messages/message.hpp"

#include <boost/test/unit_test.hpp>

#include <cmath>
#include <cstring>
#include <limits>
#include <set>

#include "core/error.hpp"
#include "core/maths/random.hpp"
#include "core/sync/coordinator/lag.hpp"

namespace covey {
namespace {

message decoded(lane from, std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return decode(from, *owner, owner).value();
}

template <class Content>
Content round_trip(const Content& content) {
  return std::get<Content>(decoded(lane_of(content), encode(content)));
}

/// One of every type, with no field at its default and no two alike.
std::vector<message> examples() {
  const training_settings settings{
      1,
      8,
      {optimizer_kind::nesterov, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, rate_schedule::cosine, 9, 0.7, 10},
      strategy_kind::fedadam,
      monitor_kind::sketch,
      0.8,
      11,
      schedule_kind::ibatch,
      {compressor_kind::dryden, 12, 13, 0.9},
      compressor_kind::ternary,
      true};
  const link_limits limits{1, 2, seconds(3), "gate"};
  const round_id round{21, 22};
  const shard_plan order{round, 23, {{1, 0.25F, true, 3}, {2, 0.75F}}, round_kind::gradients, true};
  const std::vector blocks{pack_dense(3, std::array{1.0F, 2.0F, 3.0F})};
  const transfer_stamp stamp{instant(seconds(4)), {5, seconds(6)}};
  const payload traffic{{{{1, 2}, {3, 4}}}, {{{5, 6}, {7, 8}}}};
  const preprocessing preparation{1, 2, true, channel_order::bgr, {3}, {4}};
  const data_options options{task_kind::next_token, "y",     {"id"}, preparation, {true, true}, 5,
                             sample_shape{6, 7, 8}, {"cat"}, {"x"}};
  const data_terms terms{options, preparation, 9};
  const data_assignment data{"/data", false,  {split_kind::label, 0.1, 2, 0.3, 4}, 5, 6,
                             "/test", options};
  const timed_span span{span_kind::push, instant(seconds(1)), instant(seconds(2)), 3, 4, 5, 6, 7,
                        "shed"};
  const actor_report actor{
      "stage", "busy", "a tensor", 1,
      2,       3,      seconds(4), {{"a", 1.0}, {"b", "two"}, {"c", std::vector{3.0}}}};
  const link_report link{"gate", 1, 2, 3, 4, 5, seconds(6), 7, 8, seconds(9), seconds(10)};
  return {inspection_request{1, true},
          node_report{1,
                      instant(seconds(2)),
                      {actor},
                      {link},
                      {span},
                      {span, span},
                      {span},
                      3,
                      "shed",
                      "worker",
                      node_status::lost,
                      seconds(4)},
          credit{1},
          ping{seconds(2)},
          pong{seconds(3)},
          hello{9, "0.9", "shed", "id", true, true, true, 0},
          refusal{"full"},
          worker_assignment{"shed", 2, settings, data, 3, 4.5, limits, "/state", 5, 6, 7},
          shard_assignment{"gate",
                           2,
                           settings,
                           "::",
                           limits,
                           {limits, limits},
                           3,
                           true,
                           {{{"w",
                              {2, 3},
                              element_type::float16,
                              tensor_role::frozen,
                              "fc",
                              layer_kind::recurrent,
                              {"v"},
                              "digest"}}}},
          worker_ready{1, "hash", seconds(2), true},
          shard_listening{7000},
          run_start{1, {{"host", 2, limits}}, 3},
          attach{3, 4},
          failure{"why", true},
          stop{},
          stop_reply{seconds(1), 2, seconds(3), seconds(4), 5},
          round_plan{round, 1, 2, 3, 4, false, true, true, {5}, round_kind::weights, true},
          monitor_states{round, 1, {2, 3}, true},
          verdict{round, 1, true},
          round_report{round, 1, seconds(2), seconds(3), 4, {5}, seconds(6), 7, true, true, 8},
          schedule_change{1, {{2, 3}, {4, 1}}, 5, 6, seconds(7), seconds(8)},
          update_blocks{round, blocks, stamp},
          model_blocks{1, blocks, stamp},
          order,
          shard_folded{round, traffic},
          snapshot_request{},
          shard_lost{"how"},
          rejection{1, 2, "NaN"},
          save_request{1, 2},
          state_blocks{1, state_part::residue, blocks, traffic},
          shard_ready{},
          state_saved{1, "full"},
          retained_checkpoints{{1, 2}},
          data_report{"/data", terms, 1, 2, {3, 4}, 5},
          model_assignment{
              {"mlp", {2, 3, 4}, 5, {6, 7}, task_kind::regression, nullptr, {"fc"}, true, true},
              terms,
              8},
          file_run{blocks},
          worker_score{1, {2, 3, 4, {{5, 6}}}},
          snapshot_blocks{1, blocks, traffic},
          script_report{{{{"w", {2}, element_type::bfloat16, tensor_role::constant}}},
                        {std::string(64, 'a'), 1},
                        {std::string(64, 'b'), 2},
                        {3},
                        4},
          script_log{1, {{"loss", 2}}},
          stand_by{},
          unmask_request{{3, 1}, {1, 2, 3}},
          unmask_reply{{3, 1}, {4, 5}},
          pipeline_message(input_end{1})};
}

std::vector<pipeline_message> pipeline_examples() {
  static constexpr std::array bytes{std::byte{1}, std::byte{2}, std::byte{3}, std::byte{4}};
  const file_id file{std::string(64, 'a'), 9};
  const input_settings input{{"a", "b"}, {1, 2, true, channel_order::bgr, {3}, {4}}, 5, true};
  const std::vector<route> routes{{1, {2, 3}}};
  const tensor_spec spec{"x", element_type::int8, {free_axis, 2}};
  return {
      station_assignment{"shed", 1, 2, 3, 4, false, "::", {{1, 2}, {3, 4}}, input, {spec}},
      station_ready{7000},
      dial_order{{{1, "host", 2}}},
      peer_greeting{1, 2},
      peers_reached{{1, 2}},
      peer_lost{1},
      gauge_order{2},
      gauge_part{true, {bytes}},
      gauge_reading{1, seconds(2)},
      link_figure{1, 2, seconds(3)},
      probe_order{file, 1},
      layer_timings{{1, 2}},
      decoder_timings{{{1, 2}, {3, 4}, {5, 6}, 7}},
      link_usage{1, 2, 3},
      file_request{file.sha256, 1},
      file_part{file.sha256, 1, {bytes}},
      station_order{1, {{file, {4, 5}, routes, 7, 8}}, {6}, {routes}},
      stages_loaded{1},
      admission{1, 4, 3, 2},
      item_notice{1, {{}, 2, 3, 4, "a.png", seconds(5), "why"}},
      input_end{1, "why"},
      tensor_part{1, {2, 4, 3, 5}, element_type::int16, {2, 3}, 8, {bytes}, instant(seconds(9))},
      item_failure{1, 2, "why"},
      pace_report{1, seconds(2), 3}};
}

std::vector<message> all_examples() {
  auto all = examples();
  for (auto& content : pipeline_examples()) all.emplace_back(std::move(content));
  return all;
}

}  // namespace

BOOST_AUTO_TEST_CASE(every_type_of_message_comes_back_as_it_was_sent) {
  std::set<std::size_t> types;
  for (const auto& content : all_examples()) {
    const auto bytes = encode(content);
    const auto back = decoded(lane_of(content), bytes);
    BOOST_TEST(back.index() == content.index());
    BOOST_TEST((encode(back) == bytes), "type " << content.index());
    types.insert(content.index());
  }
  BOOST_TEST(types.size() == std::variant_size_v<message>);
  BOOST_TEST(pipeline_examples().size() == std::variant_size_v<pipeline_message>);
}

BOOST_AUTO_TEST_CASE(floats_keep_their_bits) {
  using limits = std::numeric_limits<float>;
  const std::vector values{limits::infinity(), limits::quiet_NaN(), limits::denorm_min(), -0.0F};
  const auto bits = std::as_bytes(std::span(values));
  const auto states = round_trip(monitor_states{.values = values});
  BOOST_TEST(std::ranges::equal(std::as_bytes(std::span(states.values)), bits));
  const auto run = round_trip(model_blocks{1, {pack_dense(0, values)}});
  BOOST_TEST(std::ranges::equal(run.blocks.at(0).bytes, bits));
}

BOOST_AUTO_TEST_CASE(large_blocks_are_not_copied_and_come_back_among_the_others) {
  for (const auto& sizes : std::vector<std::vector<std::size_t>>{
           {16'000}, {3, 8000, 15'999, 16'000}, {16'000, 16'000, 0, 16'000}}) {
    model_blocks run;
    for (const auto size : sizes) {
      run.blocks.push_back(pack_dense(
          run.blocks.size(), std::vector(size, 0.5F + static_cast<float>(run.blocks.size()))));
    }
    BOOST_TEST(encode_in_pieces(run).blocks.back().data() == run.blocks.back().bytes.data());
    const auto same = [](const packed_block& a, const packed_block& b) {
      return a.index == b.index && std::ranges::equal(a.bytes, b.bytes);
    };
    BOOST_TEST(std::ranges::equal(round_trip(run).blocks, run.blocks, same));
    auto cut_short = encode(run);
    cut_short.resize(cut_short.size() - 8);
    BOOST_CHECK_THROW(decoded(lane::bulk, cut_short), protocol_error);
  }
}

BOOST_AUTO_TEST_CASE(the_largest_batch_of_sketches_fits_in_a_message) {
  const monitor_states states{
      .values = std::vector(max_state_batch * state_size(monitor_kind::sketch), 0.1F)};
  BOOST_TEST(encode(states).size() <= max_message_bytes);
  BOOST_TEST((round_trip(states).values == states.values));
}

BOOST_AUTO_TEST_CASE(the_most_statistics_fit_in_a_message) {
  const round_plan plan{.statistics = std::vector(max_statistics, 0.1F)};
  BOOST_TEST(encode(plan).size() <= max_message_bytes);
  BOOST_TEST((round_trip(plan).statistics == plan.statistics));
}

BOOST_AUTO_TEST_CASE(a_truncated_message_is_refused) {
  for (const auto& content : all_examples()) {
    auto bytes = encode(content);
    bytes.resize(bytes.size() / 2);
    BOOST_CHECK_THROW(decoded(lane_of(content), bytes), protocol_error);
  }
}

BOOST_AUTO_TEST_CASE(damage_gives_another_message_or_a_protocol_error_and_nothing_else) {
  random_stream random(1, purpose::shuffle);
  int refused = 0;
  for (const auto& content : all_examples()) {
    for (int attempt = 0; attempt < 200; ++attempt) {
      auto bytes = encode(content);
      bytes[random.below(bytes.size())] = static_cast<std::byte>(random.next());
      try {
        decoded(lane_of(content), bytes);
      } catch (const protocol_error&) {
        ++refused;
      }
    }
  }
  BOOST_TEST(refused > 500);
}

}  // namespace covey
