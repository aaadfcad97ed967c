#include <csv.h>

#include <algorithm>
#include <vector>

#include "core/data/readers/text_file.hpp"
#include "core/data/table/rows.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

constexpr std::size_t longest_row = 1 << 24;

/// libcsv is fed a line at a time, so that each row's line is known and no exception crosses it.
class row_parser {
public:
  row_parser(char separator, bool strict) : separator_(separator) {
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

  /// A whole line without quotes needs only cutting, which is five times as fast.
  bool is_plain(std::string_view piece) const {
    return row_bytes_ == 0 && piece.ends_with('\n') && piece.find('"') == piece.npos;
  }

  bool deliver_plain(std::string_view line, const row_sink& use) {
    if (marks_.size() < line.size()) marks_.resize(line.size());
    auto* marks = marks_.data();
    std::size_t count = 0;
    for (std::uint32_t at = 0; at < line.size(); ++at) {
      marks[count] = at;
      count += line[at] == separator_ ? 1 : 0;
    }
    cells_.resize(count + 1);
    for (std::size_t at = 0, start = 0; at <= count; start = marks[at++] + 1)
      cells_[at].text = {line.data() + start, marks[at] - start};
    row_line_ = ++line_;
    return use({cells_, line_ - 1});
  }

  bool finish() { return csv_fini(&parser_, on_cell, on_row, this) == 0; }
  std::uint64_t row_line() const { return row_line_; }

  /// Passes a row to `use` if one is complete. Returns false if `use` does.
  bool deliver(const row_sink& use) {
    if (!complete_) {
      if (ends_.empty() && parser_.entry_pos == 0) start_row();
      return true;
    }
    cells_.resize(ends_.size());
    for (std::size_t at = 0, start = 0; at < ends_.size(); start = ends_[at++])
      cells_[at].text = {text_.data() + start, ends_[at] - start};
    const bool wants_more = use({cells_, row_line_});
    start_row();
    return wants_more;
  }

private:
  static void on_cell(void* text, std::size_t size, void* context) {
    auto& self = *static_cast<row_parser*>(context);
    self.text_.append(static_cast<const char*>(text), size);
    self.ends_.push_back(self.text_.size());
  }

  static void on_row(int /*ending*/, void* context) {
    static_cast<row_parser*>(context)->complete_ = true;
  }

  void start_row() {
    complete_ = false;
    text_.clear();
    ends_.clear();
    row_bytes_ = 0;
    row_line_ = line_;
  }

  char separator_;
  std::vector<std::uint32_t> marks_;
  csv_parser parser_{};
  std::string text_;  ///< The row's cells, end to end.
  std::vector<std::size_t> ends_;
  std::vector<source_cell> cells_;
  std::size_t row_bytes_ = 0;
  bool complete_ = false;
  std::uint64_t line_ = 1;
  std::uint64_t row_line_ = 1;
};

}  // namespace

void read_csv_rows(const std::filesystem::path& file, const csv_form& form, const row_sink& use) {
  row_parser parser(form.separator, form.is_strict);
  const auto bad_quote = [&] {
    return input_error("{}:{}: a quote is misplaced or never closed, or the row is over {} bytes",
                       file.string(), parser.row_line(), longest_row);
  };
  bool wanted = true;
  read_text(file, form.encoding, [&](std::string_view text) {
    while (wanted && !text.empty()) {
      const auto piece = text.substr(0, std::min(text.find('\n'), text.size()) + 1);
      text.remove_prefix(piece.size());
      const bool is_plain = parser.is_plain(piece);
      if (!is_plain && !parser.feed(piece)) throw bad_quote();
      wanted = is_plain ? parser.deliver_plain(piece, use) : parser.deliver(use);
    }
    return wanted;
  });
  if (!wanted) return;
  if (!parser.finish()) throw bad_quote();
  parser.deliver(use);
}

}  // namespace covey
