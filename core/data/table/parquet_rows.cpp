#include <dlfcn.h>

#include "core/data/parquet/module.hpp"
#include "core/data/table/rows.hpp"
#include "core/error.hpp"
#include "core/formats/byte_store.hpp"

namespace covey {

void read_parquet_rows(const std::filesystem::path& file, const row_sink& use) {
  const file_store readable(file);
  // It is never closed, since Arrow keeps state for the whole process.
  void* library = dlopen("libcovey_parquet.so", RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "covey_read_parquet") : nullptr;
  if (entry == nullptr) {
    throw input_error(
        "{}: this covey cannot read Parquet files, for want of Apache Arrow ({}); install covey "
        "again, or save the table as CSV",
        file.string(), dlerror());
  }
  std::string problem;
  reinterpret_cast<decltype(&covey_read_parquet)>(entry)(file.c_str(), use, problem);
  if (!problem.empty()) throw input_error("{}: {}", file.string(), problem);
}

}  // namespace covey
