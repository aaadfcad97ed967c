#include "core/data/readers/csv_rows.hpp"

#include <csv.h>

#include <algorithm>
#include <vector>

#include "core/data/readers/text_file.hpp"
#include "core/error.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

constexpr std::size_t longest_row = 1 << 24;

std::string_view trimmed(std::string_view text) {
  for (auto before = text.size() + 1; text.size() < before;) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\u00a0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

/// libcsv is fed a line at a time, so that each row's line is known and no exception crosses it.
class row_parser {
public:
  row_parser(char separator, bool strict) {
    csv_init(&parser_, strict ? CSV_STRICT | CSV_STRICT_FINI : 0);
    csv_set_delim(&parser_, static_cast<unsigned char>(separator));
    csv_set_blk_size(&parser_, 1 << 16);
  }
  row_parser(const row_parser&) = delete;
  row_parser& operator=(const row_parser&) = delete;
  ~row_parser() { csv_free(&parser_); }

  /// False at a misplaced quote.
  bool feed(std::string_view piece) {
    row_bytes_ += piece.size();
    if (piece.ends_with('\n')) ++line_;
    return row_bytes_ <= longest_row &&
           csv_parse(&parser_, piece.data(), piece.size(), on_cell, on_row, this) == piece.size();
  }

  bool finish() { return csv_fini(&parser_, on_cell, on_row, this) == 0; }
  std::uint64_t row_line() const { return row_line_; }

  /// Passes a row to `use` if one is complete. Returns false if `use` does.
  bool deliver(const std::function<bool(const csv_row&)>& use) {
    if (!complete_) {
      if (count_ == 0 && parser_.entry_pos == 0) start_row();
      return true;
    }
    const csv_row row{std::span(cells_).first(count_), row_line_};
    start_row();
    return std::ranges::all_of(row.cells, &std::string::empty) || use(row);
  }

private:
  static void on_cell(void* text, std::size_t size, void* context) {
    auto& self = *static_cast<row_parser*>(context);
    if (self.count_ == self.cells_.size()) self.cells_.emplace_back();
    self.cells_[self.count_++] = trimmed({static_cast<const char*>(text), size});
  }

  static void on_row(int /*ending*/, void* context) {
    static_cast<row_parser*>(context)->complete_ = true;
  }

  void start_row() {
    complete_ = false;
    count_ = row_bytes_ = 0;
    row_line_ = line_;
  }

  csv_parser parser_{};
  std::vector<std::string> cells_;
  std::size_t count_ = 0;
  std::size_t row_bytes_ = 0;
  bool complete_ = false;
  std::uint64_t line_ = 1;
  std::uint64_t row_line_ = 1;
};

}  // namespace

void read_rows(const std::filesystem::path& file, char separator, bool strict,
               const std::function<bool(const csv_row&)>& use) {
  row_parser parser(separator, strict);
  const auto bad_quote = [&] {
    return input_error("{}:{}: a quote is misplaced or never closed, or the row is over {} bytes",
                       file.string(), parser.row_line(), longest_row);
  };
  bool wanted = true;
  read_text(file, [&](std::u32string_view characters) {
    const auto utf8 = to_utf8(characters);
    for (std::string_view text = utf8; wanted && !text.empty();) {
      const auto piece = text.substr(0, std::min(text.find('\n'), text.size()) + 1);
      text.remove_prefix(piece.size());
      if (!parser.feed(piece)) throw bad_quote();
      wanted = parser.deliver(use);
    }
    return wanted;
  });
  if (!wanted) return;
  if (!parser.finish()) throw bad_quote();
  parser.deliver(use);
}

}  // namespace covey
