#include "core/data/table/header.hpp"

#include <algorithm>
#include <functional>

#include "core/data/table/spelling.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

using cell_span = std::span<const std::string>;

constexpr int most_rows_above = 50;
constexpr std::size_t most_names_shown = 20;

std::vector<std::size_t> label_columns(cell_span cells, const std::string& target) {
  if (!target.empty()) return columns_named(cells, target);
  if (auto found = columns_named(cells, "label"); !found.empty()) return found;
  auto found = columns_named(cells, "target");
  for (const auto column : columns_named(cells, "class")) found.push_back(column);
  // Beside a column "z", a column "y" is a coordinate and not the label.
  const bool has_z = !columns_named(cells, "z").empty();
  return found.empty() && !has_z ? columns_named(cells, "y") : found;
}

/// The cells that are filled. The first counts in any case, since an index has no heading.
std::size_t width_of(cell_span cells) {
  if (cells.empty()) return 0;
  return cells.size() -
         static_cast<std::size_t>(std::ranges::count_if(cells.subspan(1), &std::string::empty));
}

bool has_number(cell_span cells) {
  return std::ranges::any_of(cells,
                             [](const std::string& cell) { return read_number(cell).has_value(); });
}

bool names_what_is_wanted(cell_span cells, const data_options& options) {
  if (!options.unlabelled)
    return width_of(cells) > 1 && !label_columns(cells, options.target).empty();
  if (options.columns.empty()) return !has_number(cells) || !label_columns(cells, "").empty();
  const auto first_few =
      std::span(options.columns).first(std::min(options.columns.size(), most_names_shown));
  return std::ranges::any_of(first_few,
                             [&](auto& name) { return !columns_named(cells, name).empty(); });
}

bool is_parquet(const std::filesystem::path& file) { return extension_of(file) == ".parquet"; }

/// Each sheet of a workbook, or each separator of a text.
std::vector<row_source> sources_in(const std::filesystem::path& file,
                                   const table_dialect& dialect) {
  if (is_parquet(file)) return {{file}};
  std::vector<row_source> sources;
  if (!extension_of(file).starts_with(".xls")) {
    for (const char separator : {',', ';', '\t', '|'})
      sources.push_back({file, dialect.encoding, separator});
    return sources;
  }
  const auto sheets = sheets_of(file);
  for (const auto& sheet : sheets) {
    if (dialect.sheet.empty() || folded(sheet) == folded(dialect.sheet))
      sources.push_back({file, "", '\0', sheet});
  }
  if (sources.empty())
    throw input_error("{}: it has no sheet \"{}\"; it has {}", file.string(), dialect.sheet,
                      fmt::join(sheets, ", "));
  return sources;
}

/// The first of the widest rows that name what is wanted. A title may hold such a name too, but is
/// narrower.
table_header header_in(const row_source& source, const data_options& options,
                       std::vector<std::string>& widest) {
  table_header best;
  int rows = is_parquet(source.file) ? most_rows_above : 0;
  std::size_t width_above = 0;
  source.read(false, [&](const source_row& row) {
    std::vector<std::string> cells;
    for (const auto& cell : row.cells) cells.emplace_back(trimmed(cell.text));
    const auto width = width_of(cells);
    if (width > width_of(widest)) widest = cells;
    // A sample's label may be "Y" or "class".
    const bool is_sample = width <= width_above && has_number(cells);
    if (!is_sample && width > width_of(best.names) && names_what_is_wanted(cells, options))
      best = {source, row.line, cells};
    width_above = std::max(width_above, width);
    return ++rows <= most_rows_above;
  });
  return best;
}

table_header find_header(const std::filesystem::path& file, const data_options& options) {
  table_header best;
  std::vector<std::string> widest;
  for (const auto& source : sources_in(file, options.table.dialect)) {
    auto found = header_in(source, options, widest);
    if (!found.source.sheet.empty() && best.line > 0 &&
        width_of(found.names) * 2 > width_of(best.names) &&
        width_of(best.names) * 2 > width_of(found.names)) {
      throw input_error(
          R"({}: ambiguous: the sheets "{}" and "{}" both have such a table; set data.sheet)",
          file.string(), best.source.sheet, source.sheet);
    }
    if (width_of(found.names) > width_of(best.names)) best = std::move(found);
  }
  if (widest.empty()) throw input_error("{}: the table is empty", file.string());
  if (best.line > 0) return best;
  widest.resize(std::min(widest.size(), most_names_shown));
  const auto found = private_text(fmt::to_string(fmt::join(widest, ", ")));
  if (!options.unlabelled) {
    throw input_error(
        "{}: no header with a column \"{}\" and some features; set data.target to one of: {}",
        file.string(), options.target.empty() ? "label" : options.target, found);
  }
  if (options.columns.empty())
    throw input_error("{}: no header that names its columns", file.string());
  throw input_error("{}: no header with the model's column \"{}\"; it has {}", file.string(),
                    options.columns.front(), found);
}

std::size_t only_label(const std::string& file, const table_header& header,
                       const std::string& target) {
  const auto labels = label_columns(header.names, target);
  if (labels.size() == 1) return labels.front();
  throw input_error(
      "{}:{}: ambiguous: the label may be column {} (\"{}\") or {} (\"{}\"); set data.target to "
      "a name that only one has",
      file, header.line, labels[0] + 1, header.names[labels[0]], labels[1] + 1,
      header.names[labels[1]]);
}

std::vector<bool> ignored_columns(const std::string& file, table_header& header,
                                  const data_options& options) {
  std::vector<bool> ignored(header.names.size());
  for (const auto& name : options.ignore) {
    bool found = false;
    for (std::size_t column = 0; column < ignored.size(); ++column) {
      if (folded(header.names[column]) == folded(name)) ignored[column] = found = true;
    }
    if (!found)
      header.warnings.push_back(
          fmt::format("data.ignore names \"{}\", but {} has no such column", name, file));
  }
  return ignored;
}

/// The features are the model's columns, or if it names none, all but a label and the ignored.
std::vector<bool> unused_columns(const std::string& file, table_header& header,
                                 const data_options& options) {
  const bool by_name = !options.columns.empty();
  std::vector<bool> unused(header.names.size(), by_name);
  std::vector<std::string> lacking;
  for (const auto& name : options.columns) {
    const auto found = columns_named(header.names, name);
    if (found.empty()) lacking.push_back(name);
    for (const auto column : found) unused[column] = false;
  }
  if (!lacking.empty())
    throw input_error("{}: it lacks the model's column \"{}\"", file, fmt::join(lacking, "\", \""));
  std::vector<bool> expected(unused.size());
  for (const auto& name : options.ignore) {
    for (const auto column : columns_named(header.names, name)) {
      expected[column] = true;
      if (!by_name) unused[column] = true;
    }
  }
  const auto labels = label_columns(header.names, options.target);
  if (!by_name) {
    for (const auto column : labels) unused[column] = true;
    header.warnings.push_back(
        file + ": the model does not name its columns, so they are taken in the file's order");
  }
  std::vector<std::string_view> names;
  for (std::size_t column = 0; column < unused.size(); ++column) {
    const bool is_named = !header.names[column].empty();
    const bool is_label = std::ranges::count(labels, column) > 0;
    if (is_named ? unused[column] && !is_label : column == 0) header.identifying.push_back(column);
    if (is_named && unused[column] && !expected[column] && !(is_label && !options.target.empty()))
      names.emplace_back(header.names[column]);
  }
  if (!names.empty())
    header.warnings.push_back(
        shortened(fmt::format("{}: the model does not take {}", file, fmt::join(names, ", "))));
  return unused;
}

}  // namespace

void row_source::read(bool is_strict, const row_sink& use) const {
  const auto unless_blank = [&](const source_row& row) {
    return std::ranges::all_of(row.cells, [](auto& cell) { return trimmed(cell.text).empty(); }) ||
           use(row);
  };
  if (is_parquet(file)) return read_parquet_rows(file, use);
  if (!sheet.empty()) return read_sheet_rows(file, sheet, unless_blank);
  read_csv_rows(file, {encoding, separator, is_strict}, unless_blank);
}

table_header read_header(const std::filesystem::path& file, const data_options& options) {
  auto header = find_header(file, options);
  const auto left_out =
      (options.unlabelled ? unused_columns : ignored_columns)(file.string(), header, options);
  if (!options.unlabelled) header.label_column = only_label(file.string(), header, options.target);
  std::vector<std::string> chosen;
  for (std::size_t column = 0; column < header.names.size(); ++column) {
    if (column == header.label_column || header.names[column].empty() || left_out[column]) continue;
    header.features.push_back(column);
    chosen.push_back(header.names[column]);
  }
  if (chosen.empty())
    throw input_error("{}: {} no features", file.string(),
                      options.ignore.empty() ? "it has" : "data.ignore leaves");
  if (const auto twins = confusable_pair(chosen)) {
    throw input_error(
        "{}:{}: ambiguous: the columns {:?} and {:?} have one name; rename or remove one",
        file.string(), header.line, twins->first, twins->second);
  }
  return header;
}

std::vector<std::size_t> columns_named(std::span<const std::string> names,
                                       const std::string& name) {
  const auto places = [&](const auto& spelling) {
    std::vector<std::size_t> found;
    const auto& wanted = spelling(name);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (spelling(names[i]) == wanted) found.push_back(i);
    }
    return found;
  };
  if (std::ranges::count(names, name) > 0) return places(std::identity());
  return places([](const std::string& text) { return folded(text); });
}

}  // namespace covey
