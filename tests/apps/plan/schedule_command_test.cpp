#include "apps/plan/commands.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <sstream>
#include <vector>

#include "tests/apps/plan/file_command.hpp"

using namespace covey;
using namespace covey::testing;

namespace {

constexpr std::string_view schedule_example = R"({"overhead": 1,
 "pull": [1, 1, 6], "forward": [4, 4, 1],
 "backward": [4, 4, 1], "push": [1, 1, 6]})";

constexpr std::string_view answer =
    R"({"forward": {"segments": [2, 1], "time": 12}, "backward": {"segments": [1, 2], "time": 12}})"
    "\n";

std::string replaced(std::string_view from, std::string_view to) {
  return with_change(schedule_example, from, to);
}

std::string uniform_problem(std::size_t layers, double overhead, double time) {
  return fmt::format(
      R"({{"overhead": {0}, "pull": {1}, "forward": {1}, "backward": {1}, "push": {1}}})", overhead,
      fmt::format("[{}]", fmt::join(std::vector(layers, time), ",")));
}

using schedule_command = file_command<plan_schedule_command>;

}  // namespace

BOOST_FIXTURE_TEST_SUITE(plan_schedule, schedule_command)

BOOST_AUTO_TEST_CASE(the_example_gives_its_answer) { BOOST_TEST(run(schedule_example) == answer); }

BOOST_AUTO_TEST_CASE(a_file_saved_on_windows_gives_the_same_answer) {
  BOOST_TEST(run("\xef\xbb\xbf" + replaced("\n", "\r\n") + "\r\n") == answer);
  std::string little = "\xff\xfe";
  std::string big = "\xfe\xff";
  for (const char letter : schedule_example) {
    little += {letter, '\0'};
    big += {'\0', letter};
  }
  BOOST_TEST(run(little) == answer);
  BOOST_TEST(run(big) == answer);
}

// The longest step takes 68, so a column is one unit of time.
BOOST_AUTO_TEST_CASE(the_chart_shows_each_segment_at_its_time) {
  const auto chart = run(
      R"({"overhead": 2, "pull": [8, 8], "forward": [8, 8], "backward": [8, 8], "push": [8, 8]})",
      false);
  BOOST_TEST(has(chart,
                 "dynacomm   56, 17.6% less than sequential\n"
                 "  network  aaaaaaaaaabbbbbbbbbb........|........AAAAAAAAAABBBBBBBBBB\n"
                 "  CPU      ..........aaaaaaaa..bbbbbbbb|AAAAAAAABBBBBBBB............\n"
                 "  forward  28 in 2 segments of 1 1\n"));
  BOOST_TEST(has(chart, "sequential 68\n  network  " + std::string(18, 'a') + "....."));
}

BOOST_AUTO_TEST_CASE(the_chart_fits_80_columns_for_any_depth_and_unit) {
  for (const auto& problem : {uniform_problem(1, 0, 0), uniform_problem(3, 1e300, 1e-300),
                              uniform_problem(1000, 0.01, 1), uniform_problem(1000, 0, 1e-9)}) {
    const auto chart = run(problem, false);
    BOOST_TEST(has(chart, "\nibatch "));
    BOOST_TEST(!has(chart, "nan"));
    std::istringstream lines(chart);
    for (std::string line; std::getline(lines, line);) BOOST_TEST(line.size() <= 80);
  }
}

BOOST_AUTO_TEST_CASE(a_file_that_cannot_be_read_is_refused) {
  BOOST_TEST(has(outcome({folder / "absent.json"}), "absent.json: No such file"));
  BOOST_TEST(has(outcome({folder.path()}), "is a folder"));
}

BOOST_AUTO_TEST_CASE(text_that_is_not_json_is_refused_with_its_cause) {
  refuses(" \n", " is empty");
  refuses(replaced("6]}", "6],}"), ":3: not JSON: unexpected '}'; expected string literal");
  refuses(replaced("6]}", "6]"), ":3: not JSON: unexpected end of input; expected '}'");
  refuses(replaced("6", "1e999"), ":2: 1e999 is not a finite number");
  refuses(replaced("6", "NaN"), ":2: NaN is not a finite number");
  refuses(replaced("6", "Infinity"), ":2: Infinity is not a finite number");
  refuses(std::string(schedule_example) + '\0', " is binary, not JSON text; save it as UTF-8");
  std::string wide;
  for (const char letter : schedule_example) wide += {letter, '\0'};
  refuses(wide, " is binary, not JSON text; save it as UTF-8");
  refuses(replaced("push", "caf\xe9"), ":3: this is not UTF-8 text; save the file as UTF-8");
}

BOOST_AUTO_TEST_CASE(wrong_keys_are_refused_by_name) {
  const std::string keys = "; the keys are overhead, pull, forward, backward, push";
  refuses("[1]", " must hold an object, not a list" + keys);
  refuses(replaced("pull", "pul"), R"(: unknown key "pul")" + keys);
  refuses(replaced(R"("overhead": 1,)", ""), R"(: the key "overhead" is missing)");
  refuses(replaced("push", "pull"), R"(: the key "pull" appears twice)");
}

BOOST_AUTO_TEST_CASE(wrong_values_are_refused_with_their_place) {
  refuses(replaced("1", R"("1")"), R"(: "overhead" must be a number, not a string)");
  refuses(replaced("6", "null"), R"(: "pull"[2] must be a number, not null)");
  refuses(replaced("4", "-4"), R"(: "forward"[0] is -4, but a time cannot be negative)");
  refuses(replaced("[4, 4, 1]", "4"),
          R"(: "forward" must be a list with a time for each layer, not a number)");
  refuses(replaced("[1, 1, 6]", "[]"), R"(: "pull" is empty; list a time for each layer)");
  refuses(replaced("4, 4,", "4,"), R"(: "forward" has length 2, but "pull" has length 3)");
  refuses(uniform_problem(3, 0, 1e308), ": the sum of the times is not finite; use a larger unit");
}

BOOST_AUTO_TEST_SUITE_END()
