#include "core/data/batches.hpp"
#include "tests/core/data/expectations.hpp"

using namespace covey;
using namespace std::string_literals;
using testing::labels_of;
using testing::values_of;

namespace {

struct table_file {
  data_part load(const std::string& content, const data_options& options = {}) const {
    return load_training(folder.write("table.csv", content), options);
  }

  void expect_refusal(const std::string& content, std::string_view place, std::string_view cause,
                      const data_options& options = {}) const {
    testing::expect_refusal([&] { load(content, options); }, {place, cause});
  }

  testing::scratch_folder folder;
};

std::string as_utf16(std::string_view ascii) {
  auto wide = "\xff\xfe"s;
  for (const char letter : ascii) wide += {letter, 0};
  return wide;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tables, table_file)

BOOST_AUTO_TEST_CASE(every_way_of_saving_gives_the_same_samples) {
  for (const auto& content : {
           "a,b,label\n1.5,-2,1\n0.25,3e2,0\n"s,
           "a;b;label\n1,5;-2;1\n0,25;300;0\n"s,
           "a\tb\tlabel\n1.5\t-2\t1\n0.25\t300\t0"s,
           "\xef\xbb\xbflabel,a,b\r\n1,1.5,-2\r\n0,0.25,300\r\n"s,
           "a,b,label\r1.5,-2,1\r0.25,300,0\r"s,
           as_utf16("a\tb\tlabel\r\n1.5\t-2\t1\r\n0.25\t300\t0\r\n"),
           "\"a, in\n\"\"cm\"\"\",\"b\",\"label\"\n\"1,5\",\"-2\",\"1\"\n\"0,25\",300,0\n"s,
           "\na,b,label\n\n1.5,-2,1\n,,\n0.25,300,0\n\n"s,
           "Label,as measured\nin May,,\n\na,b,label\n1.5,-2,1\n0.25,300,0\n"s,
           "a, b, LABEL ,\n 1.5, \u22122, 1.0,\n.25, +300, 0.0,\n"s,
           ",a,b,Class\n0,1.5,-2,dog\n1,0.25,300,cat\n"s,
       }) {
    const auto samples = load(content).samples;
    BOOST_TEST(values_of(*samples) == (std::vector{1.5F, -2.0F, 0.25F, 300.0F}), content);
    BOOST_TEST(labels_of(*samples) == (std::vector{1, 0}), content);
  }
}

BOOST_AUTO_TEST_CASE(columns_are_chosen_and_matched_by_name) {
  const auto samples = load("Name,b,Kind,a\nTom,2,cat,true\n",
                            {.target = "kind", .ignore = {"name"}, .columns = {"A", "b"}})
                           .samples;
  BOOST_TEST(values_of(*samples) == (std::vector{1.0F, 2.0F}));
  BOOST_TEST(samples->class_names() == class_list{"cat"});
  expect_refusal("a,c,label\n1,2,0\n", "are a, c", "are a, b", {.columns = {"a", "b"}});
}

BOOST_AUTO_TEST_CASE(labels_with_fractions_are_targets_and_so_are_any_on_request) {
  BOOST_TEST(batch_source(load("a,y\n1,2.5\n"), 1, 0, 0).at(0).targets[0] == 2.5F);
  const auto prices = load("a,y\n1,250000\n", {.task = task_kind::regression});
  BOOST_TEST(batch_source(prices, 1, 0, 0).at(0).targets[0] == 250000.0F);
}

BOOST_AUTO_TEST_CASE(a_table_that_spills_to_disk_keeps_every_row) {
  auto content = "a,b,c,label\n"s;
  for (int row = 0; row < 100'000; ++row) content += std::to_string(row) + ",1,2,0\r\n";
  const auto samples = load(content).samples;
  BOOST_TEST(samples->size() == 100'000);
  BOOST_TEST(values_of(*samples, 99'999) == (std::vector{99'999.0F, 1.0F, 2.0F}));
}

// Files are read 65,536 bytes at a time, so these paddings cut the label after each of its bytes.
BOOST_AUTO_TEST_CASE(a_character_that_lies_across_two_reads_is_kept) {
  for (std::size_t blank = 65'523; blank <= 65'525; ++blank) {
    const auto table = "a,label\n" + std::string(blank, '\n') + "1,";
    BOOST_TEST(load(table + "🐦\n").samples->class_names() == class_list{"🐦"});
    expect_refusal(table + "\xf0\x9f\x90", "table.csv:" + std::to_string(blank + 2), "UTF-8");
  }
  const auto wide = as_utf16("a,label\n" + std::string(32'756, '\n') + "1,") + "\x3d\xd8\x26\xdc";
  BOOST_TEST(load(wide).samples->class_names() == class_list{"🐦"});
}

BOOST_AUTO_TEST_CASE(what_is_ambiguous_is_refused_with_its_line) {
  expect_refusal("a,label\n5,0\n\"1,234\",1\n", "table.csv:3", "decimals or thousands");
  expect_refusal("a;label\n1.234;0\n", "table.csv:2", "decimals or thousands");
  expect_refusal("a\tlabel\n4.000\t0\n", "table.csv:2", "decimals or thousands");
  expect_refusal("a,y\n1,0.5\n2,unknown\n", "table.csv:3", "not a plain number");
  expect_refusal("a;label\n1.5;0\n2,5;1\n", "table.csv:3", "different decimal marks");
  expect_refusal("a,label\n1,Cat\n2,cat\n", "table.csv:3", "differ only in case");
  expect_refusal("a,Label,LABEL\n1,0,1\n", "table.csv:1", "column 2");
  expect_refusal("1,2,0\na,b,label\n3,4,1\n", "table.csv:1", "looks like a sample");
}

BOOST_AUTO_TEST_CASE(what_is_wrong_is_refused_with_its_line) {
  expect_refusal("a,b,label\n1,2,0\n\n3,4", "table.csv:4", "has 2 cells");
  expect_refusal("a,label\n1,5,0\n", "table.csv:2", "has 3 cells");
  expect_refusal("a,label\n1,0\n\"2,1\n3,1\n", "table.csv:3", "never closed");
  expect_refusal("a,b,label\n1,NaN,0\n", "table.csv:2: column \"b\"", "missing value");
  expect_refusal("a,b,label\n1,,0\n", "table.csv:2: column \"b\"", "missing value");
  expect_refusal("a,label\n1e99,0\n", "table.csv:2", "not a finite");
  expect_refusal("a,label\nred,0\n", "table.csv:2", "data.ignore");
  expect_refusal("a,label\n1,cat\n2,\n", "table.csv:3", "label is missing");
  expect_refusal("a,label\n\n1,0\n2,-1\n", "table.csv:4", "out of range");
  expect_refusal("a,label\n1,caf\xe9\n", "table.csv:2", "UTF-8");
  expect_refusal("a,kind\n1,0\n", "data.target", "a, kind");
  expect_refusal("a,label\n", "table.csv", "no samples");
  expect_refusal("", "table.csv", "empty");
}

BOOST_AUTO_TEST_SUITE_END()
