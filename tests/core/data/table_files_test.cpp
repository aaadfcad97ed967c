#include <zip.h>

#include <boost/test/unit_test.hpp>
#include <map>

#include "core/data/table/rows.hpp"
#include "core/error.hpp"
#include "tests/core/formats/written_files.hpp"

namespace {

std::string repeated_xml(std::string_view piece, std::size_t count) {
  std::string all;
  for (std::size_t i = 0; i < count; ++i) all += piece;
  return all;
}

/// Has the worksheets "Notes" (hidden), "Data" and "R&D", and a chart sheet.
struct workbook_file {
  workbook_file() {
    parts["_rels/.rels"] = R"(<Relationships>
      <Relationship Id="a" Type="x/officeDocument" Target="xl/book.xml"/></Relationships>)";
    parts["xl/_rels/book.xml.rels"] = R"(<Relationships>
      <Relationship Id="a" Type="x/worksheet" Target="sheets/../other.xml"/>
      <Relationship Id="b" Type="x/worksheet" Target="/xl/Data.xml"/>
      <Relationship Id="c" Type="x/chartsheet" Target="chart.xml"/>
      <Relationship Id="d" Type="x/styles" Target="styles.xml"/>
      <Relationship Id="e" Type="x/sharedStrings" Target="strings.xml"/></Relationships>)";
    set_properties("");
    parts["xl/styles.xml"] = "<styleSheet/>";
    parts["xl/other.xml"] =
        "<worksheet><sheetData><row><c><v>7</v></c></row></sheetData></worksheet>";
  }

  void set_properties(const std::string& attributes) {
    parts["xl/book.xml"] = "<workbook><workbookPr " + attributes + R"(/><sheets>
      <sheet name="Notes" state="hidden" r:id="a"/><sheet name="Data" r:id="b"/>
      <sheet name="Chart" r:id="c"/><sheet name="R&amp;D" r:id="a"/></sheets></workbook>)";
  }

  void set_rows(const std::string& rows) {
    parts["xl/data.xml"] = "<worksheet><sheetData>" + rows + "</sheetData></worksheet>";
  }

  std::string save() const {
    std::string file = folder / "book.xlsx";
    auto* archive = zip_open(file.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [name, xml] : parts) {
      zip_file_add(archive, name.c_str(), zip_source_buffer(archive, xml.data(), xml.size(), 0), 0);
    }
    BOOST_REQUIRE(zip_close(archive) == 0);
    return file;
  }

  /// As in "1:a|<2> 3:b", where a typed cell is in angle brackets.
  std::string read(const std::string& sheet = "Data") const {
    std::string all;
    covey::read_sheet_rows(save(), sheet, [&](const covey::source_row& row) {
      all += fmt::format("{}{}:", all.empty() ? "" : " ", row.line);
      for (const auto& cell : row.cells) {
        all += cell.is_typed ? fmt::format("<{}>|", cell.text) : fmt::format("{}|", cell.text);
      }
      all.pop_back();
      return true;
    });
    return all;
  }

  std::string read_cells(const std::string& cells) {
    set_rows("<row>" + cells + "</row>");
    return read().substr(2);
  }

  /// Without a code, `id` is a built-in format.
  std::string shown(std::string_view number, std::string_view code, int id = 164) {
    parts["xl/styles.xml"] = fmt::format(
        R"(<styleSheet><numFmts><numFmt numFmtId="164" formatCode='{}'/></numFmts>
        <cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
        <cellXfs><xf/><xf numFmtId="{}"/></cellXfs>
        <dxfs><dxf><numFmt numFmtId="164" formatCode="0"/></dxf></dxfs></styleSheet>)",
        code, id);
    return read_cells(fmt::format(R"(<c s="1"><v>{}</v></c>)", number));
  }

  void expect_refusal(const std::string& cells, std::string_view cause) {
    covey::testing::expect_refusal([&] { read_cells(cells); }, {"book.xlsx", cause});
  }

  covey::testing::scratch_folder folder;
  std::map<std::string, std::string> parts;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(workbooks, workbook_file)

BOOST_AUTO_TEST_CASE(only_visible_worksheets_are_listed) {
  BOOST_TEST(covey::sheets_of(save()) == (std::vector<std::string>{"Data", "R&D"}));
  BOOST_TEST(read("R&D") == "1:<7>");
  covey::testing::expect_refusal([&] { read("Chart"); }, {"no sheet \"Chart\"", "\"R&D\""});
}

BOOST_AUTO_TEST_CASE(text_is_joined_from_its_runs_without_the_phonetic_ones) {
  parts["xl/strings.xml"] = R"(<sst><si><t/></si><si> <r><t>東</t></r> <r><t>京 </t></r>
    <rPh><t>トウキョウ</t></rPh></si></sst>)";
  BOOST_TEST(read_cells(R"(<c t="s"><v>0</v></c><c t="s"><v>1</v></c>
    <c t="inlineStr"><is><r><t>0</t></r><r><t>7</t></r></is></c>)") == "|東京 |07");
}

BOOST_AUTO_TEST_CASE(escapes_become_their_characters) {
  BOOST_TEST(
      read_cells("<c t='str'><v>a_x000D_b _x005F_x0041_ _xD83D__xDE00_ _xD83D_ _x12_ _x</v></c>") ==
      "a\rb _x0041_ 😀 \ufffd _x12_ _x");
}

BOOST_AUTO_TEST_CASE(namespace_prefixes_make_no_difference) {
  parts["xl/data.xml"] = R"(<x:worksheet xmlns:x="x"><x:sheetData><x:row xmlns:r="r" r="2">
    <x:c r="B2"><x:v>5</x:v></x:c></x:row></x:sheetData></x:worksheet>)";
  BOOST_TEST(read() == "2:|<5>");
}

BOOST_AUTO_TEST_CASE(cells_keep_their_places_and_empty_rows_are_left_out) {
  set_rows(R"(<row r="3"><c r="C3"><v>1</v></c><c/><c><v>2</v></c><c r="XFD3" s="0"/></row>
    <row><c/></row><row><c><v>3</v></c></row>)");
  BOOST_TEST(read() == "3:||<1>||<2> 5:<3>");
}

BOOST_AUTO_TEST_CASE(numbers_take_their_shortest_form) {
  BOOST_TEST(read_cells("<c><v>0.10000000000000001</v></c><c><v>9.9999999999999995E-8</v></c>"
                        "<c t='n'><v>-12.0</v></c>") == "<0.1>|<1e-07>|<-12>");
}

BOOST_AUTO_TEST_CASE(truth_values_are_typed_and_errors_are_text) {
  BOOST_TEST(read_cells("<c t='b'><v>1</v></c><c t='b'><v>0</v></c><c t='e'><v>#N/A</v></c>") ==
             "<True>|<False>|#N/A");
}

BOOST_AUTO_TEST_CASE(a_formula_gives_its_cached_value_and_must_have_one) {
  BOOST_TEST(read_cells("<c t='str'><f>T(1)</f><v/></c><c><f>1+1</f><v>2</v></c>") == "|<2>");
  expect_refusal("<c r='AB1'><f>1+1</f><v/></c>", "cell AB1 of sheet \"Data\" has a formula");
  expect_refusal("<c t='str'><f>T(1)</f></c>", "never computed");
}

BOOST_AUTO_TEST_CASE(a_format_tells_dates_from_numbers) {
  BOOST_TEST(shown("45352", "", 14) == "<2024-03-01>");
  BOOST_TEST(shown("45352", "", 22) == "<2024-03-01 00:00:00>");
  BOOST_TEST(shown("45352.604166666664", R"([$-407]DD\.MM\.YYYY;@)") == "<2024-03-01 14:30:00>");
  BOOST_TEST(shown("45351.9999999", "mmm") == "<2024-03-01>");
  for (const auto* code : {"General", R"(0.0 "days")", "[Red]0.00E+00", R"(\d0)", "#,##0_s", "@"}) {
    BOOST_TEST(shown("45352", code) == "<45352>", code);
  }
  BOOST_TEST(shown("1e300", "", 14) == "<1e+300>");
}

BOOST_AUTO_TEST_CASE(days_count_from_the_start_of_the_date_system) {
  BOOST_TEST(shown("1", "", 14) == "<1900-01-01>");
  BOOST_TEST(shown("61", "", 14) == "<1900-03-01>");
  BOOST_TEST(shown("2958465", "", 14) == "<9999-12-31>");
  set_properties("date1904='true'");
  BOOST_TEST(shown("43890", "", 14) == "<2024-03-01>");
}

BOOST_AUTO_TEST_CASE(a_time_alone_is_text) {
  BOOST_TEST(shown("0.60416666666666663", "", 20) == "14:30:00");
  BOOST_TEST(shown("0.25", "h:mm AM/PM") == "06:00:00");
  BOOST_TEST(shown("0.25", "mm:ss.0") == "06:00:00");
  BOOST_TEST(shown("1.5", "[h]:mm") == "36:00:00");
}

BOOST_AUTO_TEST_CASE(iso_dates_are_read) {
  BOOST_TEST(read_cells("<c t='d'><v>2024-03-01T14:30:00.000Z</v></c><c t='d'><v>2024-03-01</v></c>"
                        "<c t='d'><v>14:30:00</v></c>") ==
             "<2024-03-01 14:30:00>|<2024-03-01>|14:30:00");
}

BOOST_AUTO_TEST_CASE(nothing_is_read_beyond_the_row_at_which_the_sink_stops) {
  parts["xl/strings.xml"] = "<sst>" + repeated_xml("<si><t>a</t></si>", 10000) + "</broken>";
  set_rows(repeated_xml("<row><c t='s'><v>0</v></c></row>", 3) + "</broken>");
  int rows = 0;
  covey::read_sheet_rows(save(), "Data", [&](const covey::source_row&) { return ++rows < 2; });
  BOOST_TEST(rows == 2);
  covey::testing::expect_refusal([&] { read(); }, {"damaged", "mismatched tag"});
}

BOOST_AUTO_TEST_CASE(what_the_sink_throws_reaches_the_caller) {
  const auto refuse = [](const covey::source_row&) -> bool { throw std::range_error("no"); };
  BOOST_CHECK_THROW(covey::read_sheet_rows(save(), "R&D", refuse), std::range_error);
}

BOOST_AUTO_TEST_CASE(a_cell_in_an_error_stays_on_its_node) {
  BOOST_CHECK_EXCEPTION(read_cells("<c><v>Ada</v></c>"), covey::input_error, [](const auto& error) {
    const auto told = covey::failure_of(error);
    return told.reason.ends_with("\"Ada\"") && told.public_reason.find("Ada") == std::string::npos;
  });
}

BOOST_AUTO_TEST_CASE(other_files_under_this_name_are_refused) {
  const auto expect = [](const std::filesystem::path& file, std::string_view cause) {
    covey::testing::expect_refusal([&] { covey::sheets_of(file); }, {".xlsx:", cause});
  };
  expect(folder.write("old.xlsx", "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"), "password");
  expect(folder.write("text.xlsx", "a,b\n1,2\n"), "not an .xlsx");
  expect(folder.write("empty.xlsx", ""), "not an .xlsx");
  parts = {{"content.xml", "<document/>"}};
  expect(save(), "not an .xlsx");
}

BOOST_AUTO_TEST_CASE(a_small_file_cannot_take_much_memory) {
  expect_refusal("<c r='XFE1'/>", "outside the columns");
  expect_refusal("<c r='ZZZZZZZZZZZZZZZZ1'/>", "outside the columns");
  expect_refusal("<c t='s'><v>4000000000</v></c>", "a text that the file lacks");
  expect_refusal(repeated_xml("<a>", 1000), "nest too deeply");
  expect_refusal("<c t='str'><v>" + std::string(2 << 20, 'a') + "</v></c>", "longer than a cell");
  expect_refusal("<c a='" + std::string(5 << 20, 'a') + "'/>", "megabytes long");
  expect_refusal(std::string(48 << 20, ' '), "times the file's size");
  parts["xl/strings.xml"] = "<sst><si><t>" + std::string(30000, 'a') + "</t></si></sst>";
  expect_refusal(repeated_xml("<c t='s'><v>0</v></c>", 1000), "makes its row longer");
  parts["xl/styles.xml"] = "<!DOCTYPE a [<!ENTITY b 'c'>]><a/>";
  expect_refusal("", "DOCTYPE");
}

BOOST_AUTO_TEST_SUITE_END()
