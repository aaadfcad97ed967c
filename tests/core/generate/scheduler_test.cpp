#include <boost/test/unit_test.hpp>
#include <numeric>
#include <random>

#include "core/generate/step_scheduler.hpp"

namespace covey {
namespace {

using token_list = std::vector<token_id>;

/// A model whose next token depends on every token before it.
token_id next_token(const token_list& tokens) {
  return std::accumulate(tokens.begin(), tokens.end(), 7,
                         [](int hash, token_id token) { return (31 * hash + token) % 1009; });
}

token_list continued(token_list tokens, std::size_t count) {
  token_list made;
  while (made.size() < count) tokens.push_back(made.emplace_back(next_token(tokens)));
  return made;
}

token_list prompt_of(std::size_t length, token_id first) {
  token_list tokens(length);
  std::iota(tokens.begin(), tokens.end(), first);
  return tokens;
}

/// Stages that keep the tokens themselves in place of keys and values.
struct simulated_stages {
  std::shared_ptr<sequence> add(token_list prompt, std::size_t count) {
    auto made = std::make_shared<sequence>(sequence_request{std::move(prompt), count});
    scheduler.add(made);
    return made;
  }

  /// Completes the oldest step. False if there is none.
  bool step() {
    for (auto& fresh : scheduler.next_steps()) under_way.push_back(std::move(fresh));
    if (under_way.empty()) return false;
    auto [number, given] = std::move(under_way.front());
    under_way.pop_front();
    shapes.emplace_back(given.rows(), given.length());
    token_list chosen;
    for (std::int64_t row = 0; row < given.rows(); ++row) {
      auto& cache = caches[given.first_slot + row];
      BOOST_TEST_REQUIRE(given.starts[row] <= std::ssize(cache));
      cache.resize(given.starts[row]);
      std::copy_n(given.tokens.begin() + row * given.length(), given.length(),
                  std::back_inserter(cache));
      if (!given.choices.empty()) chosen.push_back(next_token(cache));
    }
    scheduler.on_result(number, {.tokens = chosen});
    return true;
  }

  void finish() {
    while (step()) continue;
  }

  void lose(std::size_t stages) {
    under_way.clear();
    caches.clear();
    scheduler.begin(stages);
  }

  static token_list tokens_of(sequence& done, std::size_t* cached = nullptr) {
    token_list tokens;
    while (const auto event = done.next({})) {
      tokens.push_back(event->token.value_or(-1));
      if (cached != nullptr) *cached = event->cached_tokens;
    }
    return tokens;
  }

  step_scheduler scheduler{{.context = 400, .concurrency = 4, .batch = 4}, {}};
  std::deque<numbered_step> under_way;
  std::map<std::int64_t, token_list> caches;
  std::vector<std::pair<std::int64_t, std::int64_t>> shapes;  ///< Rows and length of each step.
};

}  // namespace

BOOST_AUTO_TEST_CASE(every_sequence_gets_its_own_tokens_whatever_is_cancelled_or_lost) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    simulated_stages stages;
    std::vector<std::shared_ptr<sequence>> all;
    for (int turn = 0; turn < 300; ++turn) {
      if (random() % 15 == 0)
        all.push_back(stages.add(prompt_of(1 + random() % 140, static_cast<token_id>(random() % 3)),
                                 1 + random() % 20));
      if (random() % 40 == 0 && !all.empty()) all[random() % all.size()]->cancel();
      if (random() % 60 == 0) stages.lose(1 + random() % 3);
      stages.step();
    }
    stages.finish();
    BOOST_TEST_REQUIRE(stages.scheduler.sequences() == 0U);
    for (const auto& each : all) {
      const auto found = simulated_stages::tokens_of(*each);
      BOOST_TEST_REQUIRE(found ==
                         continued(each->request.prompt,
                                   each->cancelled() ? found.size() : each->request.max_tokens));
    }
  }
}

BOOST_FIXTURE_TEST_CASE(four_sequences_on_two_stages_decode_in_pairs, simulated_stages) {
  scheduler.begin(2);
  for (token_id first = 0; first < 4; ++first) add(prompt_of(10 + 30 * first, first), 50);
  finish();
  BOOST_TEST(std::ranges::count(shapes, std::pair<std::int64_t, std::int64_t>(2, 1)) > 80);
}

BOOST_FIXTURE_TEST_CASE(the_pieces_of_a_long_prompt_are_under_way_together, simulated_stages) {
  scheduler.begin(3);
  add(prompt_of(300, 0), 1);
  BOOST_TEST(scheduler.next_steps().size() == 4U);
}

BOOST_FIXTURE_TEST_CASE(two_conversations_keep_their_earlier_turns, simulated_stages) {
  std::vector<token_list> talks{prompt_of(20, 0), prompt_of(20, 0)};
  for (token_id turn = 0; turn < 6; ++turn) {
    auto& talk = talks[turn % 2];
    const auto known = turn < 2 ? 0 : talk.size() - 1;
    talk.insert(talk.end(), 10, 500 + turn);
    const auto answer = add(talk, 5);
    finish();
    std::size_t cached = 0;
    std::ranges::copy(tokens_of(*answer, &cached), std::back_inserter(talk));
    BOOST_TEST(cached == known);
  }
}

BOOST_FIXTURE_TEST_CASE(a_lost_sequence_is_run_again_in_steps_of_the_same_kinds, simulated_stages) {
  add(prompt_of(65, 0), 10);
  for (int done = 0; done < 5; ++done) step();
  const auto before = std::exchange(shapes, {});
  BOOST_TEST(before.front().second == 65);
  lose(1);
  finish();
  shapes.resize(before.size());
  BOOST_TEST((shapes == before));
}

BOOST_FIXTURE_TEST_CASE(a_sequence_ends_with_the_context, simulated_stages) {
  const auto answer = add(prompt_of(397, 0), 100);
  finish();
  BOOST_TEST(tokens_of(*answer).size() == 3U);
}

}  // namespace covey
