#include "core/data/xlsx/workbook.hpp"

#include <functional>
#include <map>
#include <utility>

namespace covey::xlsx {
namespace {

namespace fs = std::filesystem;

// Excel allows 32,767 characters in a cell, and an escaped one takes 7 bytes.
constexpr std::size_t longest_cell = 1 << 20;
// Shared strings stay in memory, since any cell may name any of them.
constexpr std::size_t most_shared_bytes = 512 << 20;
// Excel allows 65,490 styles, and no real workbook has as many sheets.
constexpr std::size_t most_entries = 1 << 17;

/// Passes each element to the handler, if any, whose key is "PARENT/ELEMENT".
class list_reader final : public xml_reader {
public:
  using handler = std::function<void(const element&)>;

  list_reader(const package& source, const std::string& part,
              std::map<std::string_view, handler> handlers)
      : xml_reader(source, part), handlers_(std::move(handlers)) {}

private:
  void on_start(const element& tag) override {
    if (!open_.empty()) {
      const auto found = handlers_.find(fmt::format("{}/{}", open_.back(), tag.name));
      if (found != handlers_.end()) {
        if (++entries_ > most_entries) throw damaged("it has too many entries");
        found->second(tag);
      }
    }
    open_.emplace_back(tag.name);
  }

  void on_end(std::string_view /*name*/) override { open_.pop_back(); }

  std::map<std::string_view, handler> handlers_;
  std::vector<std::string> open_;
  std::size_t entries_ = 0;
};

struct relationship {
  std::string type;  ///< Its last word, which the strict and the transitional format share.
  std::string part;
};

using relationships = std::map<std::string, relationship, std::less<>>;

relationships relationships_of(const package& source, const fs::path& part) {
  const auto folder = part.parent_path();
  const auto list = (folder / "_rels" / part.filename()).string() + ".rels";
  relationships all;
  const auto add = [&](const element& tag) {
    const auto type = tag["Type"];
    all[std::string(tag["Id"])] = {
        std::string(type.substr(type.rfind('/') + 1)),
        (folder / tag["Target"]).lexically_normal().relative_path().string()};
  };
  if (source.has(list)) list_reader(source, list, {{"Relationships/Relationship", add}}).read_all();
  return all;
}

std::string part_of_type(const relationships& all, std::string_view type) {
  for (const auto& [id, related] : all) {
    if (related.type == type) return related.part;
  }
  return {};
}

}  // namespace

workbook read_workbook(const package& source) {
  const auto part = part_of_type(relationships_of(source, ""), "officeDocument");
  const auto related = relationships_of(source, part);
  workbook book{.styles_part = part_of_type(related, "styles"),
                .strings_part = part_of_type(related, "sharedStrings")};
  const auto set_dates = [&](const element& tag) {
    if (tag["date1904"] == "1" || tag["date1904"] == "true") book.dates = date_system::from_1904;
  };
  const auto add_sheet = [&](const element& tag) {
    const auto found = related.find(tag["id"]);
    if (found == related.end() || found->second.type != "worksheet") return;
    const bool is_hidden = tag["state"] == "hidden" || tag["state"] == "veryHidden";
    book.sheets.push_back({unescaped(tag["name"]), found->second.part, is_hidden});
  };
  if (!part.empty() && !part.ends_with(".bin")) {
    list_reader(source, part, {{"workbook/workbookPr", set_dates}, {"sheets/sheet", add_sheet}})
        .read_all();
  }
  if (book.sheets.empty()) {
    throw input_error("{}: not an .xlsx workbook with a worksheet; save the table as .xlsx or CSV",
                      source.name());
  }
  return book;
}

std::vector<format_kind> read_styles(const package& source, const workbook& book) {
  if (book.styles_part.empty()) return {};
  std::map<std::uint32_t, format_kind> custom;
  std::vector<std::uint32_t> formats;
  const auto id_of = [](const element& tag) {
    return parsed<std::uint32_t>(tag["numFmtId"]).value_or(0);
  };
  const auto add_format = [&](const element& tag) {
    custom[id_of(tag)] = kind_of_format(tag["formatCode"]);
  };
  const auto add_style = [&](const element& tag) { formats.push_back(id_of(tag)); };
  list_reader(source, book.styles_part, {{"numFmts/numFmt", add_format}, {"cellXfs/xf", add_style}})
      .read_all();

  std::vector<format_kind> kinds;
  kinds.reserve(formats.size());
  for (const auto id : formats) {
    kinds.push_back(custom.contains(id) ? custom[id] : kind_of_built_in_format(id));
  }
  return kinds;
}

void text_collector::start(std::string_view name) {
  if (name == "rPh") is_phonetic_ = true;
  is_in_text_ = (name == "t" || name == "v") && !is_phonetic_;
}

void text_collector::end(std::string_view name) {
  if (name == "rPh") is_phonetic_ = false;
  is_in_text_ = false;
}

bool text_collector::add(std::string_view piece) {
  if (is_in_text_) text_ += piece;
  return text_.size() <= longest_cell;
}

std::string text_collector::take() { return unescaped(std::exchange(text_, {})); }

std::optional<std::string_view> shared_strings::find(std::size_t index) {
  const auto is_read = [&] { return index < starts_.size() - 1; };
  while (!is_read() && read_some()) {
  }
  if (!is_read()) return std::nullopt;
  return std::string_view(texts_).substr(starts_[index], starts_[index + 1] - starts_[index]);
}

void shared_strings::on_start(const element& tag) { current_.start(tag.name); }

void shared_strings::on_end(std::string_view name) {
  current_.end(name);
  if (name != "si") return;
  texts_ += current_.take();
  if (texts_.size() + starts_.size() * sizeof(std::uint32_t) > most_shared_bytes) {
    throw input_error("{}: it holds over {} MiB of text; save the table as CSV", file_name(),
                      most_shared_bytes >> 20);
  }
  starts_.push_back(static_cast<std::uint32_t>(texts_.size()));
}

void shared_strings::on_text(std::string_view piece) {
  if (!current_.add(piece)) throw damaged("a text is longer than a cell can be");
}

}  // namespace covey::xlsx
