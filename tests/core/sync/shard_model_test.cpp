#include "core/sync/shard/shard_model.hpp"

#include <rapidcheck.h>
#include <boost/test/unit_test.hpp>

#include <cmath>

#include "core/error.hpp"
#include "core/maths/random.hpp"
#include "core/sync/worker/uplink.hpp"
#include "tests/core/sync/layouts.hpp"

namespace covey {
namespace {

using floats = std::vector<float>;
using boost::test_tools::per_element;

/// One shard over two layers of 40 and 60 entries, and the models that its workers hold.
struct cluster {
  explicit cluster(std::uint32_t workers, const training_settings& settings = {})
      : models(workers, floats(size)),
        shard(settings, blocks, 0, [this](auto rank, const model_blocks& run) {
          ++messages;
          for (const auto& block : run.blocks) {
            apply_download(block, blocks[block.index].range.of(std::span(models[rank])));
          }
        }) {
    for (std::uint32_t rank = 0; rank < workers; ++rank) {
      members.push_back({rank, 1.0F / static_cast<float>(workers)});
      shard.attach(rank);
    }
    shard.apply({round, 0, members});
  }

  bool send(std::uint32_t rank, std::uint32_t index, std::span<const float> update) {
    const auto block = pack_dense(index, blocks[index].range.of(update));
    return shard.fold(rank, {round, {block}}).has_value();
  }

  void send_all(std::uint32_t rank, const floats& update) {
    send(rank, 1, update);
    send(rank, 0, update);
  }

  void commit() {
    ++round.number;
    shard.apply({round, round.number, members});
  }

  floats snapshot() const {
    floats model(size);
    for (const auto& run : shard.snapshot()) {
      for (const auto& block : run.blocks) {
        apply_download(block, blocks[block.index].range.of(std::span(model)));
      }
    }
    return model;
  }

  static constexpr std::size_t size = 100;
  block_map blocks{testing::layout_of({{40}, {60}}), 1};
  std::vector<floats> models;
  std::vector<member> members;
  round_id round;
  int messages = 0;
  shard_model shard;
};

floats noise(std::uint64_t seed) {
  random_stream random(seed, purpose::shuffle);
  floats values(cluster::size);
  for (auto& value : values) value = static_cast<float>(random.uniform() - 0.5);
  return values;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(shards)

BOOST_AUTO_TEST_CASE(blocks_tile_the_model_and_never_span_two_tensors) {
  const block_map blocks(testing::layout_of({{35'000, 7}, {16'000}}), 2);
  std::vector<std::size_t> ends(blocks.size());
  for (std::uint32_t at = 0; at < blocks.size(); ++at) ends[at] = blocks[at].range.end();
  BOOST_TEST(ends == std::vector<std::size_t>({16'000, 32'000, 35'000, 35'007, 51'007}),
             per_element());
  BOOST_TEST(blocks.first_of(1) == 4U);
  BOOST_TEST(blocks[0].shard != blocks[1].shard);
}

BOOST_AUTO_TEST_CASE(the_sum_is_in_worker_order_however_blocks_arrive) {
  BOOST_TEST(rc::check([](std::uint64_t seed) {
    cluster nodes(5);
    std::vector<std::uint32_t> turns{0, 0, 1, 1, 2, 2, 3, 3, 4, 4};
    random_stream(seed, purpose::shuffle).shuffle(std::span(turns));
    std::vector<std::uint32_t> left(5, 2);
    for (std::size_t at = 0; at < turns.size(); ++at) {
      const auto rank = turns[at];
      RC_ASSERT(nodes.send(rank, --left[rank], noise(rank)) == (at + 1 == turns.size()));
    }
    nodes.commit();

    floats expected(cluster::size);
    for (std::uint32_t rank = 0; rank < 5; ++rank) {
      const auto update = noise(rank);
      for (std::size_t at = 0; at < expected.size(); ++at) expected[at] -= 0.2F * update[at];
    }
    RC_ASSERT(nodes.models[3] == expected);
  }));
}

BOOST_AUTO_TEST_CASE(a_block_is_held_only_until_the_workers_before_it_have_sent_theirs) {
  cluster nodes(2);
  auto block = pack_dense(1, floats(60));
  const std::weak_ptr<const void> credit = block.owner;
  update_blocks early{nodes.round};
  early.blocks.push_back(std::move(block));
  nodes.shard.fold(1, std::move(early));
  BOOST_TEST(!credit.expired());
  nodes.send(0, 1, noise(0));
  BOOST_TEST(credit.expired());
}

BOOST_AUTO_TEST_CASE(a_new_epoch_discards_what_was_folded_and_ignores_the_old_one) {
  cluster nodes(2);
  nodes.send_all(0, floats(100, 5));
  nodes.send(1, 1, floats(100, 7));
  BOOST_TEST(nodes.snapshot() == floats(100), per_element());

  nodes.members = {{0, 1}};
  nodes.shard.apply({{0, 1}, 0, nodes.members});
  BOOST_TEST(!nodes.send(1, 0, floats(100, 7)));
  nodes.round.epoch = 1;
  nodes.send_all(0, floats(100, 5));
  nodes.commit();
  BOOST_TEST(nodes.models[0] == floats(100, -5), per_element());
}

BOOST_AUTO_TEST_CASE(a_snapshot_that_is_still_held_does_not_change_with_a_commit) {
  cluster nodes(1);
  const auto held = nodes.shard.snapshot();
  nodes.send_all(0, floats(100, 5));
  nodes.commit();
  BOOST_TEST(nodes.snapshot() == floats(100, -5), per_element());
  const auto bytes = held.at(0).blocks.at(0).bytes;
  BOOST_TEST(std::ranges::count(bytes, std::byte{0}) == std::ssize(bytes));
}

BOOST_AUTO_TEST_CASE(an_update_with_nan_names_its_worker_and_is_never_averaged_in) {
  cluster nodes(2);
  nodes.send_all(1, floats(100, std::nanf("")));  // Held until worker 0 has sent.
  BOOST_CHECK_EXCEPTION(nodes.send(0, 1, floats(100, 5)), bad_update,
                        [](const auto& error) { return error.rank == 1; });
  BOOST_TEST(!nodes.send(0, 0, floats(100, 5)));
  nodes.members = {{0, 1}};
  nodes.shard.apply({nodes.round = {0, 1}, 0, nodes.members});
  nodes.send_all(0, floats(100, 5));
  nodes.commit();
  BOOST_TEST(nodes.models[0] == floats(100, -5), per_element());
}

BOOST_AUTO_TEST_CASE(an_update_that_overtakes_its_order_is_held) {
  cluster nodes(1);
  nodes.round.epoch = 1;
  nodes.send_all(0, noise(0));
  nodes.shard.apply({nodes.round, 0, nodes.members});
  int answers = 0;
  nodes.shard.catch_up([&](const shard_folded&) { ++answers; });
  BOOST_TEST(answers == 1);
}

BOOST_AUTO_TEST_CASE(a_returning_worker_gets_the_model_on_its_new_connection_only) {
  cluster nodes(1);
  nodes.models[0] = noise(1);
  nodes.shard.apply({{0, 1}, 0, {{.stale = true, .incarnation = 1}}});
  BOOST_TEST(nodes.messages == 0);
  nodes.shard.attach(0, 1);
  BOOST_TEST(nodes.models[0] == floats(100), per_element());
}

BOOST_AUTO_TEST_CASE(blocks_out_of_turn_strangers_and_early_commits_are_refused) {
  cluster nodes(2);
  BOOST_CHECK_THROW(nodes.send(0, 0, noise(0)), protocol_error);
  BOOST_CHECK_THROW(nodes.send(2, 1, noise(0)), protocol_error);
  BOOST_CHECK_THROW(nodes.shard.follow(0, {3}), protocol_error);
  BOOST_CHECK_THROW(nodes.commit(), protocol_error);
}

BOOST_AUTO_TEST_CASE(a_worker_with_another_initial_model_gets_the_whole_one) {
  cluster nodes(2);
  BOOST_TEST(nodes.messages == 0);
  nodes.models = {noise(1), noise(1)};
  nodes.members[1].stale = true;
  nodes.shard.apply({{0, 1}, 0, nodes.members});
  BOOST_TEST(nodes.models[0] == noise(1), per_element());
  BOOST_TEST(nodes.models[1] == floats(100), per_element());
}

BOOST_AUTO_TEST_CASE(the_model_is_sent_in_the_segments_of_each_workers_plan) {
  cluster nodes(2);
  nodes.shard.follow(0, {2});
  nodes.shard.follow(1, {1, 1});
  for (const auto rank : {0, 1}) nodes.send_all(rank, noise(rank));
  nodes.commit();
  BOOST_TEST(nodes.messages == 3);
}

BOOST_AUTO_TEST_CASE(fedavgm_and_fedadam_follow_their_formulas) {
  const auto after_two_rounds = [](strategy_kind strategy) {
    cluster nodes(1, {.strategy = strategy, .server_rate = 0.5});
    for (int round = 0; round < 2; ++round) {
      nodes.send_all(0, floats(100, 0.002F));
      nodes.commit();
    }
    return double{nodes.models[0][0]};
  };
  const auto close = boost::test_tools::tolerance(1e-4);
  BOOST_TEST(after_two_rounds(strategy_kind::fedavg) == -0.5 * 0.004, close);
  BOOST_TEST(after_two_rounds(strategy_kind::fedavgm) == -0.5 * 0.002 * (1 + 1.9), close);
  BOOST_TEST(after_two_rounds(strategy_kind::fedadam) == -0.5 * 2 * 0.002 / (0.002 + 0.001), close);
}

BOOST_AUTO_TEST_CASE(a_compressed_download_keeps_one_global_model_and_loses_nothing) {
  cluster nodes(2, {.compression = {.share = 0.1}, .download = compressor_kind::ternary});
  const auto update = noise(4);
  for (int round = 0; round < 150; ++round) {
    for (const auto rank : {0, 1}) nodes.send_all(rank, round == 0 ? update : floats(100));
    nodes.commit();
    BOOST_TEST_REQUIRE(
        (nodes.models[0] == nodes.snapshot() && nodes.models[1] == nodes.snapshot()));
    if (round == 0) BOOST_TEST(std::ranges::count(nodes.models[0], 0.0F) == 90);
  }
  for (std::size_t at = 0; at < 100; ++at)
    BOOST_TEST(std::abs(nodes.models[0][at] + update[at]) < 1e-4);
}

BOOST_AUTO_TEST_CASE(a_residue_changes_only_on_a_commit) {
  uplink packer({.kind = compressor_kind::ternary}, 100);
  const auto sent = [&] {
    floats values(100);
    add_update(packer.pack(0, {{0, 100}}, noise(1)), 1, values);
    return values;
  };
  const auto first = sent();
  BOOST_TEST(sent() == first, per_element());
  packer.commit();
  BOOST_TEST((sent() != first));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
