#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/data/classes.hpp"
#include "core/data/format.hpp"
#include "core/data/readers/cell_numbers.hpp"
#include "core/data/readers/csv_rows.hpp"
#include "core/data/readers/labels.hpp"
#include "core/data/readers/table_header.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

/// If fewer than one label in this many is a word, the words are more likely typos than classes.
constexpr std::size_t rarest_words = 20;

class table_reader {
public:
  table_reader(const fs::path& file, const data_options& options)
      : file_(file), task_(options.task), header_(read_header(file, options)) {
    data_.origin = file.string();
    data_.warnings = header_.warnings;
    for (const auto column : header_.features) data_.columns.push_back(header_.names[column]);
  }

  stored_data run() {
    read_rows(file_, header_.separator, true, [&](const csv_row& row) {
      row.line > header_.line ? add(row) : check_title(row);
      return true;
    });
    if (data_.size == 0) throw input_error("{}: no samples below its header", data_.origin);
    numbers_.check(data_.origin, header_.separator);
    if (word_labels_ > 0) {
      check_words();
    } else {
      data_.labels = {};
      data_.class_names = {};
      set_labels(
          std::move(numeric_labels_), task_, [&](auto index) { return at(line_of(index)); }, data_);
    }
    data_.shape = {data_.columns.size(), 1, 1};
    data_.read = float_reader(features_.finish(), data_.columns.size());
    return std::move(data_);
  }

private:
  std::string at(std::uint64_t line) const { return fmt::format("{}:{}", data_.origin, line); }

  /// Reads the file again to find a sample's line, which only error messages need.
  std::uint64_t line_of(std::size_t index) const {
    std::uint64_t line = 0;
    read_rows(file_, header_.separator, true, [&](const csv_row& row) {
      line = row.line;
      return line <= header_.line || index-- > 0;
    });
    return line;
  }

  void check_title(const csv_row& row) const {
    const auto numbers = std::ranges::count_if(row.cells, [](const std::string& cell) {
      return cell_numbers().parse(cell, 0).has_value();
    });
    if (row.line < header_.line && row.cells.size() == header_.names.size() &&
        std::cmp_greater_equal(numbers, std::max<std::size_t>(data_.columns.size(), 2))) {
      throw input_error("{}: this looks like a sample, but the header is on line {}", at(row.line),
                        header_.line);
    }
  }

  void add(const csv_row& row) {
    check_cells(row);
    values_.clear();
    for (const auto column : header_.features) values_.push_back(feature(row, column));
    features_.append(std::as_bytes(std::span(values_)));
    if (header_.label_column) add_label(row.cells[*header_.label_column], row.line);
    ++data_.size;
  }

  void check_cells(const csv_row& row) const {
    const auto& names = header_.names;
    for (std::size_t column = 0; column < std::max(row.cells.size(), names.size()); ++column) {
      const bool named = column < names.size() && !names[column].empty();
      const bool present = column < row.cells.size();
      // pandas and R write the rows' own names in a first column without a heading.
      if (named ? !present : column > 0 && present && !row.cells[column].empty()) {
        throw input_error("{}: the row has {} cells, which do not match the {} names of the header",
                          at(row.line), row.cells.size(),
                          names.size() - std::ranges::count(names, ""));
      }
    }
  }

  float feature(const csv_row& row, std::size_t column) {
    const auto& cell = row.cells[column];
    const auto number = numbers_.parse(cell, row.line);
    if (number && std::isfinite(*number)) return *number;
    const auto word = lower_case(cell);
    if (word == "true" || word == "false") return word == "true" ? 1 : 0;
    throw input_error("{}: column \"{}\" has {}, which is {}", at(row.line), header_.names[column],
                      private_cell(cell),
                      is_missing(cell) ? "a missing value (NaN); fill it or remove the row"
                      : number         ? "not a finite float32"
                               : "not a number; encode the column, or name it in data.ignore");
  }

  void add_label(const std::string& cell, std::uint64_t line) {
    const auto number = numbers_.parse(cell, line);
    if (is_missing(cell) || (number && !std::isfinite(*number))) {
      throw input_error("{}: the label is missing: it is {}", at(line), private_cell(cell));
    }
    if (!number && word_labels_++ == 0) first_word_ = {line, cell};
    numeric_labels_.push_back(number.value_or(0));
    // Numbers are also kept as names, because a later word makes every label a class name.
    if (names_.size() > most_classes) return;
    const auto [known, is_new] = names_.try_emplace(cell, static_cast<std::int32_t>(names_.size()));
    if (is_new) data_.class_names.push_back(cell);
    data_.labels.push_back(known->second);
  }

  void check_words() const {
    const auto& [line, word] = first_word_;
    const bool is_typo = word_labels_ * rarest_words < data_.size || resembles_number(word) ||
                         many_fractions(numeric_labels_);
    if (task_ ? task_ == task_kind::regression : is_typo) {
      throw input_error(
          "{}: the label {} is not a plain number; if it is a class, set data.task "
          "= \"classification\"",
          at(line), private_cell(word));
    }
    if (names_.size() > most_classes) {
      throw input_error("{}: it has over {} different labels", data_.origin, most_classes);
    }
    if (const auto twins = confusable_pair(merge_classes({&data_.class_names, 1}))) {
      const auto label = places_in(data_.class_names, {twins->second}).front();
      const auto index = std::ranges::find(data_.labels, label) - data_.labels.begin();
      throw input_error(
          "{}: ambiguous: the labels {} and {} differ only in case or spaces; spell them alike",
          at(line_of(static_cast<std::size_t>(index))), private_cell(twins->second),
          private_cell(twins->first));
    }
  }

  fs::path file_;
  std::optional<task_kind> task_;
  table_header header_;
  stored_data data_;
  cell_numbers numbers_;
  byte_spool features_;
  std::vector<float> values_;
  std::vector<float> numeric_labels_;
  std::map<std::string, std::int32_t> names_;
  std::size_t word_labels_ = 0;
  std::pair<std::uint64_t, std::string> first_word_;
};

std::optional<part_files> find_table(const fs::path& place, part_name part) {
  return find_file(place, part, {".csv", ".tsv", ".tab"});
}

stored_data read_table(const part_files& files, const data_options& options) {
  return table_reader(files.paths[0], options).run();
}

}  // namespace

const data_format table_format{find_table, read_table};

}  // namespace covey
