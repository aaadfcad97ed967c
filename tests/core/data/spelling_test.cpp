#include "core/data/table/spelling.hpp"

#include <boost/test/unit_test.hpp>
#include <string_view>
#include <tuple>
#include <utility>

using namespace covey;

BOOST_AUTO_TEST_SUITE(spelling)

BOOST_AUTO_TEST_CASE(numbers_are_read_as_people_write_them) {
  const std::pair<std::string_view, double> cases[]{{"-0.125", -0.125},
                                                    {"0,125", 0.125},
                                                    {".5", 0.5},
                                                    {"1234,567", 1234.567},
                                                    {"1,234,567", 1234567},
                                                    {"1.234.567,5", 1234567.5},
                                                    {"2,250.25", 2250.25},
                                                    {"12,34,567", 1234567},
                                                    {"1\u202f234,5", 1234.5},
                                                    {"1'234", 1234},
                                                    {"+1,5e3", 1500},
                                                    {"\u22127", -7},
                                                    {"-$1,000.50", -1000.5},
                                                    {"3,5 €", 3.5},
                                                    {"($12.50)", -12.5},
                                                    {"12.5 %", 0.125},
                                                    {"\uff11.\uff15", 1.5},
                                                    {"0.12345678901234567", 0.12345678901234567}};
  for (const auto& [text, value] : cases) {
    const auto found = read_number(text).value_or(written_number{.is_ambiguous = true});
    BOOST_TEST((found.value == value && !found.is_ambiguous), text);
  }
  for (const auto* text : {"1,234", "-999.000", "$1.500"})
    BOOST_TEST(read_number(text).value_or(written_number{}).is_ambiguous, text);
  for (const auto* text : {"", "-", ".", "-.", "1,23,4", "1.2.3", "12 34", "1e99", "inf", "0x10",
                           "--1", "5 kg", "2020-01-02"})
    BOOST_TEST(!read_number(text), text);
}

BOOST_AUTO_TEST_CASE(a_date_has_each_reading_that_its_spelling_allows) {
  const auto shown = [](std::optional<std::int32_t> days) { return days ? iso_date(*days) : ""; };
  const std::tuple<std::string_view, std::string_view, std::string_view> cases[]{
      {"2020-04-03T10:00:00Z", "2020-04-03", "2020-04-03"},
      {"2020/4/3", "2020-04-03", "2020-04-03"},
      {"3/4/2020 9:30", "2020-04-03", "2020-03-04"},
      {"29.02.2020", "2020-02-29", ""},
      {"12/31/69", "", "1969-12-31"},
      {"03-Apr-20", "2020-04-03", "2020-04-03"},
      {"Sept 3, 2020", "2020-09-03", "2020-09-03"},
      {"29.02.2021", "", ""},
      {"2020-13-01", "", ""},
      {"3 4 2020", "", ""},
      {"1.2.3", "", ""},
      {"2020-04-03 or so", "", ""}};
  for (const auto& [text, day_first, month_first] : cases) {
    const auto found = read_date(text).value_or(written_date{});
    BOOST_TEST((shown(found.day_first) == day_first && shown(found.month_first) == month_first),
               text);
  }
  BOOST_TEST(days_since_1970(2000, 3, 1).value_or(0) == 951'868'800 / 86'400);
}

BOOST_AUTO_TEST_SUITE_END()
