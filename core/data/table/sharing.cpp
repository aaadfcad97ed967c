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

// After its cells, the file has the rest of the table as CBOR, the size of the cells, and the key.

std::string bytes_of(const byte_store& store, std::uint64_t offset, std::uint64_t size) {
  std::string bytes(size, '\0');
  store.read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

/// A file's descriptor, or else the bytes.
nlohmann::json json_of(const byte_store& store) {
  if (const auto* file = dynamic_cast<const file_store*>(&store)) return file->descriptor();
  return bytes_of(store, 0, store.size());
}

std::optional<parsed_table> table_behind(const std::filesystem::path& link,
                                         const std::string& key) {
  const auto file = std::make_shared<file_store>(link);
  std::uint64_t cell_bytes = 0;
  if (file->size() < sizeof cell_bytes + key.size() ||
      bytes_of(*file, file->size() - key.size(), key.size()) != key)
    return {};
  const auto end = file->size() - key.size() - sizeof cell_bytes;
  file->read(end, std::as_writable_bytes(std::span(&cell_bytes, 1)));
  const auto rest = nlohmann::json::from_cbor(bytes_of(*file, cell_bytes, end - cell_bytes));
  const auto store_of = [&](const nlohmann::json& entry) -> shared_store {
    return entry.is_string() ? bytes_in_memory(entry)
                             : std::make_shared<file_store>(link.parent_path() / entry.dump());
  };
  auto table = rest.at(0).get<parsed_table>();
  table.cells = file;
  table.labels = store_of(rest.at(1));
  table.texts = store_of(rest.at(2));
  return table;
}

}  // namespace

void offer_to_children(const parsed_table& table, const std::string& key) {
  const auto file =
      std::const_pointer_cast<file_store>(std::dynamic_pointer_cast<const file_store>(table.cells));
  if (!file) return;
  const std::uint64_t cell_bytes = file->size();
  const auto rest = nlohmann::json::to_cbor(
      nlohmann::json::array({table, json_of(*table.labels), json_of(*table.texts)}));
  file->append(std::as_bytes(std::span(rest)));
  file->append(std::as_bytes(std::span(&cell_bytes, 1)));
  file->append(std::as_bytes(std::span(key)));
}

std::optional<parsed_table> offered_by_parent(const std::string& key) try {
  for (const auto& link :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", getppid()))) {
    std::error_code closed;
    const auto name = read_symlink(link.path(), closed).filename().string();
    if (!name.starts_with("covey-") || !name.ends_with("(deleted)")) continue;
    if (auto table = table_behind(link.path(), key)) return table;
  }
  return {};
} catch (const std::runtime_error&) {
  return {};  // The parent is another user's, or has let go of the file.
}

}  // namespace covey
