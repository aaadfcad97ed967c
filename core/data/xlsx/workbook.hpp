#pragma once

#include <string>
#include <vector>

#include "core/data/xlsx/package.hpp"
#include "core/data/xlsx/values.hpp"

// The parts of a workbook that its sheets share.
namespace covey::xlsx {

struct worksheet {
  std::string name;
  std::string part;
  bool is_hidden = false;
};

struct workbook {
  std::vector<worksheet> sheets;
  date_system dates = date_system::from_1900;
  std::string styles_part;   ///< Empty if there is none.
  std::string strings_part;  ///< Likewise.
};

workbook read_workbook(const package& source);

/// The kind of each cell style's number format.
std::vector<format_kind> read_styles(const package& source, const workbook& book);

/// Gathers the text of a cell or a shared string, from all its runs but the phonetic ones.
class text_collector {
public:
  void start(std::string_view name);
  void end(std::string_view name);
  /// Returns false if the text is too long to be a cell's.
  bool add(std::string_view piece);
  std::string take();

private:
  std::string text_;
  bool is_in_text_ = false;
  bool is_phonetic_ = false;
};

/// Read only as far as it is asked, so that a sheet's first rows cost little.
class shared_strings final : private xml_reader {
public:
  using xml_reader::xml_reader;

  /// Nothing if there are fewer. It lasts until the next call.
  std::optional<std::string_view> find(std::size_t index);

private:
  void on_start(const element& tag) override;
  void on_end(std::string_view name) override;
  void on_text(std::string_view piece) override;

  text_collector current_;
  std::string texts_;
  std::vector<std::uint32_t> starts_{0};
};

}  // namespace covey::xlsx
