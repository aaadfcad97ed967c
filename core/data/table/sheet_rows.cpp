#include <algorithm>

#include "core/data/table/rows.hpp"
#include "core/data/xlsx/workbook.hpp"

namespace covey::xlsx {
namespace {

constexpr std::size_t most_columns = 16384;  // Excel's last is XFD.
// Each cell of a row may name the same long shared string.
constexpr std::size_t most_row_bytes = 16 << 20;

/// From 0, for a reference such as AB12. It is `most_columns` if there is no such column.
std::size_t column_of(std::string_view reference) {
  std::size_t number = 0;
  for (const char letter : reference) {
    if (letter < 'A' || letter > 'Z') break;
    number = number * 26 + (letter - 'A' + 1);
    if (number > most_columns) return most_columns;
  }
  return number > 0 ? number - 1 : most_columns;
}

std::string letters_of(std::size_t column) {
  return (column < 26 ? "" : letters_of(column / 26 - 1)) + static_cast<char>('A' + column % 26);
}

std::string_view without_spaces(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

class sheet_reader final : public xml_reader {
public:
  sheet_reader(const package& source, const workbook& book, const worksheet& sheet,
               const row_sink& use)
      : xml_reader(source, sheet.part),
        sheet_(sheet.name),
        use_(use),
        dates_(book.dates),
        styles_(read_styles(source, book)) {
    if (source.has(book.strings_part)) strings_.emplace(source, book.strings_part);
  }

private:
  struct open_cell {
    std::string type;
    format_kind format = format_kind::number;
    bool has_formula = false;
    bool has_value = false;
    text_collector text;
  };

  void on_start(const element& tag) override {
    if (cell_) {
      if (tag.name == "f") cell_->has_formula = true;
      if (tag.name == "v" || tag.name == "is") cell_->has_value = true;
      // An inline string may repeat its text as a value.
      if (tag.name == "is" || tag.name == "v") cell_->text = {};
      cell_->text.start(tag.name);
    } else if (tag.name == "sheetData") {
      is_in_data_ = true;
    } else if (is_in_data_ && tag.name == "row") {
      start_row(tag["r"]);
    } else if (is_in_data_ && tag.name == "c") {
      start_cell(tag);
    }
  }

  void on_text(std::string_view piece) override {
    if (cell_ && !cell_->text.add(piece)) throw bad_cell("is longer than a cell can be");
  }

  void on_end(std::string_view name) override {
    if (cell_) {
      cell_->text.end(name);
      if (name == "c") end_cell();
    } else if (name == "sheetData") {
      is_in_data_ = false;
    } else if (is_in_data_ && name == "row") {
      end_row();
    }
  }

  void start_row(std::string_view number) {
    const auto given = parsed<std::uint32_t>(number);
    if (!number.empty() && given.value_or(0) == 0) throw damaged("a row has no valid number");
    line_ = given ? *given : line_ + 1;
    values_.clear();
    column_ = 0;
    row_bytes_ = 0;
  }

  void start_cell(const element& tag) {
    if (const auto reference = tag["r"]; !reference.empty()) column_ = column_of(reference);
    if (column_ >= most_columns) {
      throw damaged(fmt::format("row {} has a cell outside the columns A to XFD", line_));
    }
    const auto style = parsed<std::size_t>(tag["s"]).value_or(0);
    cell_ = open_cell{std::string(tag["t"]),
                      style < styles_.size() ? styles_[style] : format_kind::number};
  }

  void end_cell() {
    if (auto value = value_of(*cell_); !value.text.empty()) {
      row_bytes_ += value.text.size();
      if (row_bytes_ > most_row_bytes) {
        throw bad_cell(fmt::format("makes its row longer than {} MiB", most_row_bytes >> 20));
      }
      if (column_ >= values_.size()) values_.resize(column_ + 1);
      values_[column_] = std::move(value);
    }
    cell_.reset();
    ++column_;
  }

  void end_row() {
    if (values_.empty()) return;
    cells_.clear();
    for (const auto& value : values_) cells_.push_back({value.text, value.is_typed});
    if (!use_({cells_, line_})) stop();
  }

  cell_value value_of(open_cell& cell) {
    auto text = cell.text.take();
    const auto word = without_spaces(text);
    const bool is_text = cell.type == "str" || cell.type == "inlineStr";
    if (cell.has_formula && (is_text ? !cell.has_value : word.empty())) {
      throw bad_cell(
          "has a formula that was never computed; open the file in a spreadsheet program and "
          "save it");
    }
    if (is_text || cell.type == "e") return {std::move(text)};
    if (word.empty()) return {};
    if (cell.type == "s") return {std::string(shared_string(word))};
    if (cell.type == "d") return iso_date_value(word, cell.format);
    if (cell.type == "b") return {word == "0" || word == "false" ? "False" : "True", true};
    if (const auto number = parsed<double>(word.substr(word.starts_with('+') ? 1 : 0))) {
      return number_value(*number, cell.format, dates_);
    }
    throw bad_cell(fmt::format("should hold a number, but has {}", private_cell(word)));
  }

  std::string_view shared_string(std::string_view number) {
    const auto index = parsed<std::size_t>(number);
    if (const auto text = index && strings_ ? strings_->find(*index) : std::nullopt) return *text;
    throw bad_cell("names a text that the file lacks; copy or save it again");
  }

  input_error bad_cell(std::string_view problem) const {
    return input_error("{}: cell {}{} of sheet {:?} {}", file_name(), letters_of(column_), line_,
                       sheet_, problem);
  }

  std::string sheet_;
  const row_sink& use_;
  date_system dates_;
  std::vector<format_kind> styles_;
  std::optional<shared_strings> strings_;

  bool is_in_data_ = false;
  std::uint64_t line_ = 0;
  std::size_t column_ = 0;  ///< Of the open cell, or else of the next.
  std::size_t row_bytes_ = 0;
  std::optional<open_cell> cell_;
  std::vector<cell_value> values_;
  std::vector<source_cell> cells_;
};

}  // namespace
}  // namespace covey::xlsx

namespace covey {

std::vector<std::string> sheets_of(const std::filesystem::path& file) {
  std::vector<std::string> names;
  for (const auto& sheet : xlsx::read_workbook(xlsx::package(file)).sheets) {
    if (!sheet.is_hidden) names.push_back(sheet.name);
  }
  if (names.empty()) throw input_error("{}: all its worksheets are hidden", file.string());
  return names;
}

void read_sheet_rows(const std::filesystem::path& file, const std::string& sheet,
                     const row_sink& use) {
  const xlsx::package source(file);
  const auto book = xlsx::read_workbook(source);
  const auto found = std::ranges::find(book.sheets, sheet, &xlsx::worksheet::name);
  if (found == book.sheets.end()) {
    throw input_error("{}: there is no sheet {:?}; it has {}", file.string(), sheet,
                      fmt::format("\"{}\"", fmt::join(sheets_of(file), "\", \"")));
  }
  xlsx::sheet_reader(source, book, *found, use).read_all();
}

}  // namespace covey
