#include "apps/job/data_keys.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "apps/job/preprocessing_keys.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"
#include "core/train/setup.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

/// `refuse` gets a key and what is wrong with it, and throws.
table_dialect checked(table_dialect given, auto refuse) {
  given.date_order = lower_case(given.date_order);
  if (!given.encoding.empty() && !is_known_encoding(given.encoding)) {
    refuse("encoding",
           fmt::format(R"(is "{}", which iconv does not know; Excel's plain CSV is "windows-1252")",
                       given.encoding));
  }
  if (!given.decimal.empty() && given.decimal != "." && given.decimal != ",")
    refuse("decimal", R"(must be "." or ",")");
  if (!given.date_order.empty() && given.date_order != "dmy" && given.date_order != "mdy")
    refuse("date_order", R"(must be "dmy" or "mdy")");
  return given;
}

}  // namespace

table_dialect read_dialect(const section& keys) {
  const auto entry = [&](std::string_view key) { return keys.text(key).value_or(""); };
  return checked({entry("encoding"), entry("sheet"), entry("decimal"), entry("date_order")},
                 [&](auto key, const auto& problem) { keys.refuse(key, problem); });
}

table_dialect checked_dialect(table_dialect given) {
  return checked(std::move(given), [](std::string key, const auto& problem) {
    std::ranges::replace(key, '_', '-');
    throw input_error("--{} {}", key, problem);
  });
}

data_options read_samples(const section& keys) {
  data_options options;
  if (keys.has("task")) {
    options.task = keys.choice("task", {task_names.begin(), task_names.end()}, task_kind{});
  }
  options.target = keys.text("target").value_or("");
  options.ignore = keys.texts("ignore");
  options.length = keys.count("length", {1, 1 << 16}).value_or(0);
  read_preparation(keys, options.preparation);
  options.table.dialect = read_dialect(keys);
  for (const auto& [column, name] : keys.named_texts("types")) {
    const auto* type = std::ranges::find(column_type_names, name);
    if (type == column_type_names.end())
      keys.refuse("types", fmt::format(R"(gives "{}" the type "{}", but the types are {})", column,
                                       name, fmt::join(column_type_names, ", ")));
    options.table.types.push_back(
        {column, static_cast<column_type>(type - column_type_names.begin())});
  }
  auto& least_rows = options.table.min_category_rows;
  least_rows = keys.count("min_category_rows", {1, 1e9}).value_or(least_rows);
  for (const auto& change : keys.texts("augment")) {
    if (change != "flip" && change != "crop") {
      keys.refuse("augment", fmt::format(R"(may hold "flip" and "crop", not "{}")", change));
    }
    (change == "flip" ? options.augment.flip : options.augment.crop) = true;
  }
  return options;
}

}  // namespace covey
