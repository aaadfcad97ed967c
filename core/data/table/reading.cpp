#include "core/data/table/reading.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <utility>

#include "core/data/table/header.hpp"
#include "core/data/table/parser.hpp"
#include "core/data/table/sharing.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_footers = 20;

/// Whether the row's first filled cell is a word such as "Total".
bool has_total(const source_row& row) {
  constexpr std::array words{"total",  "totals", "grandtotal",    "totalgénéral",
                             "totale", "totaal", "sum",           "summe",
                             "somme",  "gesamt", "gesamtergebnis"};
  const auto first = std::ranges::find_if(row.cells, [](auto& cell) { return !cell.text.empty(); });
  if (first == row.cells.end() || first->text.size() > 16 ||
      std::string_view("TtSsGg").find(first->text[0]) == std::string_view::npos)
    return false;
  return std::ranges::count(words, folded(first->text.substr(0, first->text.find(':')))) > 0;
}

/// A row that is no sample if only such rows follow it.
struct possible_footer {
  std::uint64_t line = 0;
  std::vector<std::pair<std::string, bool>> cells;
};

class table_reader {
public:
  table_reader(const fs::path& file, const data_options& options)
      : file_(file), options_(options), header_(read_header(file, options)) {
    for (const auto place : header_.features)
      want(place, stated_type_of(header_.names[place], options.table) == column_type::category);
    if (header_.label_column) want(*header_.label_column, false);
    for (const auto place : header_.identifying) want(place, true);
  }

  /// A column that turns out to have numbers among its words is read again, for their spelling.
  parsed_table read() {
    auto table = parse();
    if (options_.unlabelled) return table;
    const auto has_words = [](const table_column& column) {
      return !std::ranges::all_of(column.words, is_missing);
    };
    bool is_mixed = false;
    for (std::size_t at = 0; at < table.columns.size(); ++at) {
      const bool is_text =
          at < table.features
              ? options_.table.is_prepared &&
                    table.summary.columns[at].type == column_type::category &&
                    !table.summary.columns[at].spellings.empty()
              : has_words(table.columns[at]) || table.row(0)[at].kind() == cell_kind::date;
      if (is_text && table.columns[at].has_values) wanted_[at].is_text = is_mixed = true;
    }
    if (is_mixed) table = parse();
    return table;
  }

private:
  void want(std::size_t place, bool is_text) {
    wanted_.push_back({place, header_.names[place], is_text});
  }
  std::string at(std::uint64_t line) const { return fmt::format("{}:{}", file_.string(), line); }

  parsed_table parse() const {
    table_parser parser(file_.string(), wanted_, header_.features.size(),
                        header_.label_column.has_value());
    std::uint64_t unlabelled = 0;
    std::uint64_t first_unlabelled = 0;
    const auto add = [&](const source_row& row) {
      if (is_sample(row)) return parser.add(row);
      if (unlabelled++ == 0) first_unlabelled = row.line;
    };
    std::vector<possible_footer> footers;
    bool has_had_total = options_.unlabelled;  // A second one shows that the word is a category.
    header_.source.read(true, [&](const source_row& row) {
      if (row.line <= header_.line) {
        check_title(row);
      } else if (is_note(row) || (!has_had_total && has_total(row))) {
        has_had_total = has_had_total || !is_note(row);
        footers.push_back({row.line});
        for (const auto& cell : row.cells)
          footers.back().cells.emplace_back(cell.text, cell.is_typed);
        if (footers.size() > most_footers) is_sample(row);
      } else {
        for (const auto& [line, kept] : std::exchange(footers, {})) {
          std::vector<source_cell> cells(kept.size());
          std::ranges::transform(kept, cells.begin(), [](auto& cell) {
            return source_cell{cell.first, cell.second};
          });
          add({cells, line});
        }
        add(row);
      }
      return true;
    });
    auto table = parser.finish(options_.table, header_.source.separator);
    if (table.rows == 0)
      throw input_error("{}: no samples below its header{}", table.origin,
                        unlabelled > 0 ? " that have a label" : "");

    table.warnings = header_.warnings;
    if (!footers.empty())
      table.warnings.push_back(
          at(footers.front().line) +
          ": what follows from here is taken for a total or a note, and left out");
    if (unlabelled > 0) {
      table.warnings.push_back(
          fmt::format("{}: this row has no label, and is left out{}", at(first_unlabelled),
                      unlabelled > 1 ? fmt::format(", as are {} more", unlabelled - 1) : ""));
    }
    return table;
  }

  /// A line of text in a file of several columns. One that is too short for a sample is refused if
  /// a sample follows.
  bool is_note(const source_row& row) const {
    return row.cells.size() == 1 && header_.names.size() > 2 && header_.source.sheet.empty() &&
           row.cells[0].text.find_first_of(" `") != std::string_view::npos;
  }

  void check_title(const source_row& row) const {
    const auto numbers = std::ranges::count_if(
        row.cells, [](auto& cell) { return read_number(trimmed(cell.text)).has_value(); });
    if (row.line < header_.line && row.cells.size() == header_.names.size() &&
        std::cmp_greater_equal(numbers, std::max<std::size_t>(header_.features.size(), 2))) {
      throw input_error("{}: this looks like a sample, but the header is on line {}", at(row.line),
                        header_.line);
    }
  }

  /// False for a row without its label.
  bool is_sample(const source_row& row) const {
    const auto& names = header_.names;
    const auto text = [&](std::size_t place) {
      return place < row.cells.size() ? trimmed(row.cells[place].text) : "";
    };
    for (std::size_t place = row.cells.size() == names.size() ? first_unnamed_ : 0;
         place < std::max(row.cells.size(), names.size()); ++place) {
      // A sheet leaves out a row's last empty cells, and pandas and R give the rows' own names no
      // heading.
      const bool is_named = place < names.size() && !names[place].empty();
      if (is_named ? place >= row.cells.size() && header_.source.sheet.empty()
                   : place > 0 && !text(place).empty()) {
        throw input_error("{}: the row has {} cells, which do not match the {} names of the header",
                          at(row.line), row.cells.size(),
                          names.size() - std::ranges::count(names, ""));
      }
    }
    if (wanted_.size() > 1 && std::ranges::all_of(wanted_, [&](auto& column) {
          return text(column.place) == column.name;
        })) {
      throw input_error("{}: the header comes again here; remove the row", at(row.line));
    }
    if (!header_.label_column || !is_missing(text(*header_.label_column))) return true;
    if (options_.table.is_prepared) return false;
    throw input_error("{}: the label is missing: it is {}", at(row.line),
                      private_cell(text(*header_.label_column)));
  }

  fs::path file_;
  const data_options& options_;
  table_header header_;
  std::vector<wanted_column> wanted_;
  std::size_t first_unnamed_ =
      std::find(header_.names.begin() + 1, header_.names.end(), "") - header_.names.begin();
};

}  // namespace

bool is_table_file(const fs::path& file) {
  constexpr std::array extensions{".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".parquet"};
  return std::ranges::count(extensions,
                            extension_of(extension_of(file) == ".gz" ? file.stem() : file)) > 0;
}

std::shared_ptr<const parsed_table> read_table(const fs::path& file, const data_options& options) {
  if (options.unlabelled) return std::make_shared<parsed_table>(table_reader(file, options).read());
  std::error_code unreadable;  // The reader will say so.
  const auto key = fmt::format("{:?} {} {} {}", file.string(), fs::file_size(file, unreadable),
                               fs::last_write_time(file, unreadable).time_since_epoch().count(),
                               reading_key(options));
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<const parsed_table>> known;
  const std::scoped_lock lock(mutex);
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  if (auto table = known[key].lock()) return table;
  auto offered = offered_by_parent(key);
  const auto table = std::make_shared<const parsed_table>(
      offered ? std::move(*offered) : table_reader(file, options).read());
  if (!offered) offer_to_children(*table, key);
  known[key] = table;
  return table;
}

std::string reading_key(const data_options& options) {
  const auto& [is_prepared, dialect, types, least_rows, plan] = options.table;
  auto key = fmt::format("{:?} {:?} {} {} {:?} {:?} {:?} {:?}", options.target,
                         fmt::join(options.ignore, " "), is_prepared, least_rows, dialect.encoding,
                         dialect.sheet, dialect.decimal, dialect.date_order);
  for (const auto& [column, type] : types) key += fmt::format(" {:?} {}", column, name_of(type));
  return key;
}

}  // namespace covey
