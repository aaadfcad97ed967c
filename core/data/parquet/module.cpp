#include "core/data/parquet/module.hpp"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/properties.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

namespace covey {
namespace {

enum class column_kind : std::uint8_t { text, number, truth, timestamp, date, time };

/// A file that is sound, but is no table for covey.
struct unsuitable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void check(const arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

column_kind kind_of(const std::string& name, const arrow::DataType& type) {
  const auto id = type.id();
  if (id == arrow::Type::DICTIONARY) {
    return kind_of(name, *static_cast<const arrow::DictionaryType&>(type).value_type());
  }
  if (id == arrow::Type::EXTENSION) {
    return kind_of(name, *static_cast<const arrow::ExtensionType&>(type).storage_type());
  }
  if (id == arrow::Type::BOOL) return column_kind::truth;
  if (id == arrow::Type::TIMESTAMP) return column_kind::timestamp;
  if (arrow::is_date(id)) return column_kind::date;
  if (arrow::is_time(id)) return column_kind::time;
  if (arrow::is_numeric(id) || arrow::is_decimal(id) || id == arrow::Type::DURATION) {
    return column_kind::number;
  }
  if (arrow::is_string(id) || id == arrow::Type::STRING_VIEW || id == arrow::Type::NA) {
    return column_kind::text;
  }
  throw unsuitable("column \"" + name + "\" holds " + (arrow::is_nested(id) ? "nested" : "binary") +
                   " values (" + type.name() +
                   "); save the table without it, or as columns of numbers or text");
}

source_cell cell_of(column_kind kind, std::string_view text) {
  switch (kind) {
    case column_kind::text:
      return {text};
    case column_kind::number:
      return text == "nan" ? source_cell{} : source_cell{text, true};
    case column_kind::truth:
      return {text == "true" ? "True" : "False", true};
    case column_kind::date:
      return {text, true};
    case column_kind::time:
      return {text.substr(0, text.find('.'))};
    // Whole seconds, on the clock of the column's time zone.
    case column_kind::timestamp:
      return {text.substr(0, text.find_first_of(".+-Z", text.find(' '))), true};
  }
  return {};
}

class parquet_table {
public:
  explicit parquet_table(const char* file) {
    // Arrow would otherwise hold a whole row group, which may be the whole file.
    parquet::ReaderProperties stream;
    stream.enable_buffered_stream();
    stream.set_buffer_size(1 << 16);
    stream.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(checked(arrow::io::ReadableFile::Open(file)), stream));

    constexpr int cells_per_batch = 1 << 16;
    const int width = std::max(builder.raw_reader()->metadata()->num_columns(), 1);
    parquet::ArrowReaderProperties batching(/*use_threads=*/false);
    batching.set_pre_buffer(false);
    batching.set_batch_size(std::clamp(cells_per_batch / width, 64, 1024));
    reader_ = checked(builder.properties(batching)->Build());

    check(reader_->GetSchema(&schema_));
    for (const auto& field : schema_->fields()) {
      kinds_.push_back(kind_of(field->name(), *field->type()));
    }
  }

  std::vector<source_cell> names() const {
    std::vector<source_cell> all;
    for (const auto& field : schema_->fields()) {
      const std::string_view name = field->name();
      all.push_back({name.starts_with("__index_level_") ? "" : name});
    }
    return all;
  }

  /// Returns the number of rows in the next batch, or nothing at the end.
  std::optional<std::int64_t> advance() {
    if (!batches_) batches_ = checked(reader_->GetRecordBatchReader());
    const auto batch = checked(batches_->Next());
    if (!batch) return std::nullopt;
    // The reader itself checks neither UTF-8 nor a dictionary's indices.
    check(batch->ValidateFull());
    texts_.clear();
    for (auto column : batch->columns()) {
      if (column->type_id() == arrow::Type::EXTENSION) {
        column = static_cast<const arrow::ExtensionArray&>(*column).storage();
      }
      texts_.push_back(std::static_pointer_cast<arrow::LargeStringArray>(
          checked(arrow::compute::Cast(*column, arrow::large_utf8()))));
    }
    return batch->num_rows();
  }

  source_cell cell(std::int64_t row, std::size_t column) const {
    const auto& texts = *texts_[column];
    return texts.IsNull(row) ? source_cell{} : cell_of(kinds_[column], texts.GetView(row));
  }

private:
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<column_kind> kinds_;
  std::vector<std::shared_ptr<arrow::LargeStringArray>> texts_;
};

template <class Step>
bool attempt(std::string& problem, const Step& step) {
  try {
    step();
  } catch (const unsuitable& error) {
    problem = error.what();
  } catch (const std::exception& error) {
    problem = std::string("cannot be read as a Parquet file: ") + error.what();
  }
  return problem.empty();
}

}  // namespace
}  // namespace covey

void covey_read_parquet(const char* file, const covey::row_sink& use, std::string& problem) {
  std::optional<covey::parquet_table> table;
  if (!covey::attempt(problem, [&] { table.emplace(file); })) return;
  auto cells = table->names();
  std::uint64_t line = 1;
  if (!use({cells, line})) return;
  std::optional<std::int64_t> rows;
  while (covey::attempt(problem, [&] { rows = table->advance(); }) && rows) {
    for (std::int64_t row = 0; row < *rows; ++row) {
      for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = table->cell(row, i);
      if (!use({cells, ++line})) return;
    }
  }
}
