#include "apps/plan/commands.hpp"

#include <boost/test/unit_test.hpp>

#include "tests/apps/plan/file_command.hpp"

using namespace covey;
using namespace covey::testing;

namespace {

constexpr std::string_view example =
    R"({"layers": [{"cost": 4, "memory": 10, "pin": 0}, {"cost": 2}],
 "tensors": [{"from": 0, "to": [1], "bytes": 100}],
 "nodes": [{"rate": 2, "memory": 64}, {"rate": 1}],
 "bandwidth": [[0, 50], [50, 0]], "max_splits": 3})";

std::string changed(std::string_view from, std::string_view to) {
  return with_change(example, from, to);
}

using command = file_command<plan_partition_command>;

}  // namespace

BOOST_FIXTURE_TEST_SUITE(plan_partition, command)

BOOST_AUTO_TEST_CASE(the_example_gives_its_answer_however_it_is_spelled) {
  for (const auto& text :
       {std::string(example), changed("[0, 50]", "[null, 5e1]"), changed("3}", "1e30}"),
        changed("[1]", "[1.0, 1]"), changed("2}", R"(2, "pin": null})")}) {
    BOOST_TEST(has(
        run(text),
        R"({"placement": [0, 1], "throughput": 0.5, "bound": 0.5, "optimal": true, "visited": )"));
  }
}

// Node 0 alone takes 3 s, as 100 bytes do at 33.3 bytes a second.
BOOST_AUTO_TEST_CASE(the_report_names_the_bottleneck_the_gain_and_the_break_even) {
  BOOST_TEST(run(changed("50", "40"), false) ==
             "layers       node    seconds     memory\n"
             "0               0          2         10\n"
             "1               1          2          0\n\n"
             "throughput  0.4 items/s; proven optimal\n"
             "bottleneck  the link from node 0 to node 1\n"
             "gain        1.20 times the best single node (node 0, 0.3333 items/s)\n"
             "break-even  splitting stops paying below 0.833 times these bandwidths,\n"
             "            where the fastest link has 41.7 bytes/s\n");
}

BOOST_AUTO_TEST_CASE(unlimited_throughput_is_null) {
  BOOST_TEST(
      has(run(with_change(changed("4", "0"), "2}", "0}")), R"("throughput": null, "bound": null)"));
}

BOOST_AUTO_TEST_CASE(a_problem_without_a_placement_is_refused) {
  BOOST_TEST(has(run(changed("64", "6")), "error: no valid placement: memory is short by 4 "));
}

BOOST_AUTO_TEST_CASE(a_time_limit_cannot_be_negative) {
  BOOST_TEST(outcome({.seconds = -1}) == "error: --seconds is -1, but must be 0 or more");
}

BOOST_AUTO_TEST_CASE(a_damaged_problem_is_refused_with_the_place) {
  refuses(changed("pin", "pinn"),
          R"(: layers[0]: unknown key "pinn"; the keys are cost, memory, pin)");
  refuses(changed(R"({"rate": 1})", "{}"), R"(: nodes[1]: the key "rate" is missing)");
  refuses(changed("4", R"("4")"), ": layers[0].cost must be a number, not a string");
  refuses(changed("100", "-1"), ": tensors[0].bytes is -1, but cannot be negative");
  refuses(changed("[1]", "1"), ": tensors[0].to must be a list, not a number");
  refuses(changed("3}", "2.5}"), ": max_splits is 2.5, but must be a whole number");
  refuses(changed("[1]", "[2]"), ": tensor 0 names layer 2, but the last layer is 1");
  refuses(changed("[1]", "[0]"),
          ": tensor 0 goes from layer 0 to layer 0; list layers in topological order");
  refuses(changed(R"("pin": 0)", R"("pin": 2)"),
          ": the pin of layer 0 is node 2, but the last node is 1");
  refuses(changed("[50, 0]", "[50]"),
          ": bandwidth[1] needs a number for each of the 2 nodes, but has 1");
  refuses(changed(", [50, 0]", ""), ": bandwidth needs a row for each of the 2 nodes, but has 1");
  refuses(R"({"layers": [], "tensors": [], "nodes": [], "bandwidth": [], "max_splits": 0})",
          ": there are no layers to place");
}

BOOST_AUTO_TEST_SUITE_END()
