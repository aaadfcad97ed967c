#include "core/data/table/sharing.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/error.hpp"

namespace covey {

// NOLINTBEGIN(misc-use-internal-linkage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(moments, count, mean, squares)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(spelling_count, spelling, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(column_summary, name, type, filled, missing, values, spellings,
                                   has_numbers, is_binary, is_numeric, is_identifier, problem,
                                   warning)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(table_summary, columns, target, targets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(table_column, name, words, has_values, decimal_mark,
                                   is_day_first, has_short_years, problem)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(parsed_table, origin, columns, features, has_label, rows,
                                   warnings, summary)
// NOLINTEND(misc-use-internal-linkage)

namespace {

/// After its cells, the file has the rest of the table as CBOR, this, and the key.
struct trailer {
  std::uint64_t cell_bytes = 0;
  std::int64_t text_descriptor = -1;  ///< Negative if the texts are in the CBOR.
};

std::string bytes_of(const byte_store& store, std::uint64_t offset, std::uint64_t size) {
  std::string bytes(size, '\0');
  store.read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::optional<parsed_table> table_in(const std::filesystem::path& link, const std::string& key) {
  const auto file = std::make_shared<file_store>(link);
  if (file->size() < sizeof(trailer) + key.size() ||
      bytes_of(*file, file->size() - key.size(), key.size()) != key)
    return {};
  const auto end = file->size() - key.size() - sizeof(trailer);
  trailer last;
  file->read(end, std::as_writable_bytes(std::span(&last, 1)));
  const auto rest =
      nlohmann::json::from_cbor(bytes_of(*file, last.cell_bytes, end - last.cell_bytes));
  auto table = rest.at(0).get<parsed_table>();
  table.cells = file;
  table.texts =
      last.text_descriptor < 0
          ? bytes_in_memory(rest.at(1))
          : std::make_shared<file_store>(link.parent_path() / std::to_string(last.text_descriptor));
  return table;
}

}  // namespace

void offer_to_children(const parsed_table& table, const std::string& key) {
  const auto file =
      std::const_pointer_cast<file_store>(std::dynamic_pointer_cast<const file_store>(table.cells));
  if (!file) return;
  const auto* texts = dynamic_cast<const file_store*>(table.texts.get());
  const trailer last{file->size(), texts != nullptr ? texts->descriptor() : -1};
  const auto rest = nlohmann::json::to_cbor(nlohmann::json::array(
      {table, texts != nullptr ? "" : bytes_of(*table.texts, 0, table.texts->size())}));
  file->append(std::as_bytes(std::span(rest)));
  file->append(std::as_bytes(std::span(&last, 1)));
  file->append(std::as_bytes(std::span(key)));
}

std::optional<parsed_table> offered_by_parent(const std::string& key) try {
  for (const auto& link :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", getppid()))) {
    std::error_code closed;
    const auto name = read_symlink(link.path(), closed).filename().string();
    if (!name.starts_with("covey-") || !name.ends_with("(deleted)")) continue;
    if (auto table = table_in(link.path(), key)) return table;
  }
  return {};
} catch (const std::runtime_error&) {
  return {};  // The parent is another user's, or has let go of the file.
}

}  // namespace covey
