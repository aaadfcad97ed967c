#include "core/data/table/parsed_table.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "core/data/table/spelling.hpp"

namespace covey {
namespace {

cell settled(cell value, const table_column& column) {
  const auto kind = value.kind();
  if (kind < cell_kind::either_date || kind == cell_kind::number) return value;
  if (kind == cell_kind::either_date) return value.as_date(column.is_day_first);
  const bool is_decimal = column.decimal_mark == (kind == cell_kind::either_point ? '.' : ',');
  return cell(static_cast<double>(value.integer()) / (is_decimal ? 1000 : 1));
}

void read_rows(const parsed_table& table, std::uint64_t first, std::span<cell> out) {
  const auto width = table.columns.size() + 1;
  table.cells->read(first * width * sizeof(cell), std::as_writable_bytes(out));
  for (; !out.empty(); out = out.subspan(width)) {
    for (std::size_t at = 0; at + 1 < width; ++at) out[at] = settled(out[at], table.columns[at]);
  }
}

}  // namespace

std::span<const cell> parsed_table::row(std::uint64_t index) const {
  thread_local std::vector<cell> buffer;
  buffer.resize(columns.size() + 1);
  read_rows(*this, index, buffer);
  return buffer;
}

void parsed_table::for_each_row(const std::function<void(std::span<const cell>)>& use) const {
  constexpr std::size_t cells_at_once = 1 << 14;
  const auto width = columns.size() + 1;
  std::vector<cell> block;
  for (std::uint64_t first = 0; first < rows; first += block.size() / width) {
    block.resize(width * std::min<std::uint64_t>(cells_at_once / width + 1, rows - first));
    read_rows(*this, first, block);
    for (std::size_t at = 0; at < block.size(); at += width)
      use(std::span(block).subspan(at, width));
  }
}

std::vector<cell> parsed_table::all_labels() const {
  std::vector<cell> all(rows);
  labels->read(0, std::as_writable_bytes(std::span(all)));
  for (auto& label : all) label = settled(label, columns.back());
  return all;
}

std::string parsed_table::place_of(std::span<const cell> row) const {
  return fmt::format("{}:{}", origin, static_cast<std::uint64_t>(row.back().number()));
}

std::string parsed_table::text_of(std::size_t column, cell value) const {
  const auto kind = value.kind();
  if (kind == cell_kind::number) return fmt::to_string(value.number());
  if (kind == cell_kind::date) return iso_date(static_cast<std::int32_t>(value.integer()));
  if (kind != cell_kind::text)
    return value.integer() < 0 ? "" : columns[column].words.at(value.integer());
  std::uint32_t size = 0;
  texts->read(value.integer(), std::as_writable_bytes(std::span(&size, 1)));
  std::string text(size, '\0');
  texts->read(value.integer() + sizeof size, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace covey
