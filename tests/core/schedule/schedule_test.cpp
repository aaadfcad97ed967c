#include <rapidcheck.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <limits>

#include "core/schedule/planner.hpp"

using namespace covey;

namespace {

schedule_problem example() { return {1, {1, 1, 6}, {4, 4, 1}, {4, 4, 1}, {1, 1, 6}}; }

double plain_forward(const schedule_problem& problem, const segments& cuts) {
  double net = 0;
  double cpu = 0;
  std::size_t layer = 0;
  for (const auto count : cuts) {
    net += problem.overhead;
    for (std::size_t i = 0; i < count; ++i) net += problem.pull[layer + i];
    cpu = std::max(cpu, net);
    for (std::size_t i = 0; i < count; ++i) cpu += problem.forward[layer++];
  }
  return cpu;
}

double plain_backward(const schedule_problem& problem, const segments& cuts) {
  double net = 0;
  double cpu = 0;
  auto layer = problem.push.size();
  for (const auto count : cuts) {
    for (std::size_t i = 1; i <= count; ++i) cpu += problem.backward[layer - i];
    net = std::max(net, cpu) + problem.overhead;
    for (std::size_t i = 0; i < count; ++i) net += problem.push[--layer];
  }
  return net;
}

/// The least time over all ways to cut, and the fewest segments that reach it.
template <class Time>
std::pair<double, std::size_t> exhaustive(const schedule_problem& problem, Time time) {
  std::pair<double, std::size_t> best{std::numeric_limits<double>::infinity(), 0};
  const auto gaps = problem.pull.size() - 1;
  for (unsigned choice = 0; choice < 1U << gaps; ++choice) {
    segments cuts{1};
    for (std::size_t gap = 0; gap < gaps; ++gap) {
      if (choice >> gap & 1) cuts.push_back(0);
      ++cuts.back();
    }
    best = std::min(best, {time(problem, cuts), cuts.size()});
  }
  return best;
}

int any_up_to(int most) { return *rc::gen::resize(100, rc::gen::inRange(0, most + 1)); }

/// Times are whole multiples of `unit`, so with a unit of 1 every sum is exact.
schedule_problem any_problem(int most_layers, double unit) {
  const auto layers = 1 + any_up_to(most_layers - 1);
  schedule_problem problem{unit * any_up_to(*rc::gen::element(2, 50))};
  for (auto* times : {&problem.pull, &problem.forward, &problem.backward, &problem.push}) {
    const int most = *rc::gen::element(0, 5, 50, 100);
    for (int layer = 0; layer < layers; ++layer) times->push_back(unit * any_up_to(most));
  }
  return problem;
}

std::vector<double> flat(const std::vector<segment_times>& timeline) {
  std::vector<double> times;
  for (const auto& [transfer, compute] : timeline) {
    times.insert(times.end(), {transfer.begin, transfer.end, compute.begin, compute.end});
  }
  return times;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(schedule)

BOOST_AUTO_TEST_CASE(timelines_match_a_worked_example) {
  BOOST_TEST(flat(forward_timeline(example(), {2, 1})) ==
             std::vector<double>({0, 3, 3, 11, 3, 10, 11, 12}));
  BOOST_TEST(flat(backward_timeline(example(), {1, 2})) ==
             std::vector<double>({1, 8, 0, 1, 9, 12, 1, 9}));
}

BOOST_AUTO_TEST_CASE(each_planner_cuts_the_worked_example_its_own_way) {
  const auto plan = [](schedule_kind kind) { return plan_transfers(kind, example()); };
  BOOST_TEST((plan(schedule_kind::dynacomm) == transfer_plan{{2, 1}, {1, 2}}));
  BOOST_TEST((plan(schedule_kind::sequential) == transfer_plan{{3}, {3}}));
  BOOST_TEST((plan(schedule_kind::layerwise) == transfer_plan{{1, 1, 1}, {1, 1, 1}}));
}

BOOST_AUTO_TEST_CASE(the_cost_model_equals_a_plain_loop) {
  BOOST_TEST(rc::check([] {
    const auto problem = any_problem(30, 1);
    segments cuts{1};
    for (std::size_t layer = 1; layer < problem.pull.size(); ++layer) {
      if (any_up_to(1) == 0) cuts.push_back(0);
      ++cuts.back();
    }
    RC_ASSERT(forward_time(problem, cuts) == plain_forward(problem, cuts));
    RC_ASSERT(backward_time(problem, cuts) == plain_backward(problem, cuts));
  }));
}

BOOST_AUTO_TEST_CASE(dynacomm_equals_exhaustive_search_in_time_and_then_in_transfers) {
  BOOST_TEST(rc::check([] {
    const auto problem = any_problem(12, 1);
    // The plan is made in a unit that rounds, and checked in one that does not.
    auto scaled = problem;
    const double unit = *rc::gen::element(1.0, 0.1, 1e-7);
    scaled.overhead *= unit;
    for (auto* times : {&scaled.pull, &scaled.forward, &scaled.backward, &scaled.push}) {
      for (auto& time : *times) time *= unit;
    }
    const auto plan = plan_transfers(schedule_kind::dynacomm, scaled);
    RC_ASSERT(std::pair(plain_forward(problem, plan.forward), plan.forward.size()) ==
              exhaustive(problem, plain_forward));
    RC_ASSERT(std::pair(plain_backward(problem, plan.backward), plan.backward.size()) ==
              exhaustive(problem, plain_backward));
  }));
}

BOOST_AUTO_TEST_CASE(no_baseline_beats_dynacomm) {
  BOOST_TEST(rc::check([] {
    const auto problem = any_problem(150, 0.1);
    const auto best = plan_transfers(schedule_kind::dynacomm, problem);
    for (const auto kind :
         {schedule_kind::sequential, schedule_kind::layerwise, schedule_kind::ibatch}) {
      const auto plan = plan_transfers(kind, problem);
      RC_ASSERT(forward_time(problem, best.forward) <= forward_time(problem, plan.forward) + 1e-8);
      RC_ASSERT(backward_time(problem, best.backward) <=
                backward_time(problem, plan.backward) + 1e-8);
    }
  }));
}

// Forward, computing 1, 2 and 4 layers hides the pull of the next 2, 4 and 8 exactly. Backward,
// pushing them hides the compute of the next.
BOOST_AUTO_TEST_CASE(ibatch_grows_segments_as_fast_as_they_can_be_hidden) {
  const auto each = [](double time) { return std::vector<double>(15, time); };
  const schedule_problem problem{0, each(1), each(2), each(1), each(2)};
  BOOST_TEST((plan_transfers(schedule_kind::ibatch, problem) ==
              transfer_plan{{1, 2, 4, 8}, {1, 2, 4, 8}}));
}

BOOST_AUTO_TEST_CASE(ibatch_also_works_from_the_last_layer) {
  const auto each = [](double time) { return std::vector<double>(15, time); };
  const schedule_problem problem{0.25, each(4), each(1), each(1), each(1)};
  const auto plan = plan_transfers(schedule_kind::ibatch, problem);
  BOOST_TEST(plain_forward(problem, plan.forward) == exhaustive(problem, plain_forward).first);
}

BOOST_AUTO_TEST_CASE(lists_and_segments_that_do_not_fit_are_refused) {
  BOOST_CHECK_THROW(forward_time(example(), {2, 2}), std::invalid_argument);
  BOOST_CHECK_THROW(backward_time(example(), {3, 0}), std::invalid_argument);
  BOOST_CHECK_THROW(plan_transfers(schedule_kind::dynacomm, {}), std::invalid_argument);
  auto uneven = example();
  uneven.push.pop_back();
  BOOST_CHECK_THROW(plan_transfers(schedule_kind::sequential, uneven), std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
