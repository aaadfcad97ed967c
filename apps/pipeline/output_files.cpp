#include "apps/pipeline/output_files.hpp"

#include <fmt/ranges.h>

#include "apps/terminal.hpp"
#include "core/error.hpp"
#include "core/formats/append_file.hpp"
#include "core/onnx/encoded_value.hpp"

namespace covey {
namespace {

void require_new(const std::filesystem::path& file) {
  if (exists(file)) throw input_error("{} is there already; choose another --out", file.string());
}

}  // namespace

output_files::output_files(std::filesystem::path stem, const json& state) : stem_(std::move(stem)) {
  if (state.is_null()) {
    require_new(path_for(".npy"));
    return;
  }
  lines_ = state.at("lines");
  for (const auto& array : state.at("arrays")) {
    const auto type = array.at("type").get<element_type>();
    const auto shape = array.at("shape").get<tensor_shape>();
    const auto file =
        stem_.parent_path() / std::filesystem::path(array.at("file").get<std::string>()).filename();
    if (shape.empty() || !is_plain(static_cast<int>(type)) ||
        byte_count(type, shape) > file_size(file))
      throw input_error("cannot resume: {} is not as the run left it", file.string());
    arrays_.try_emplace({type, {shape.begin() + 1, shape.end()}}, file, type, shape);
  }
}

json output_files::state() const {
  auto arrays = json::array();
  for (const auto& [row, array] : arrays_)
    arrays.push_back({{"file", array.file().filename().string()},
                      {"type", array.type()},
                      {"shape", array.shape()}});
  return {{"stem", stem_.filename().string()}, {"arrays", arrays}, {"lines", lines_}};
}

void output_files::flush() {
  for (auto& [row, array] : arrays_) array.flush();
}

std::vector<std::filesystem::path> output_files::all_files() const {
  std::vector<std::filesystem::path> written;
  written.reserve(arrays_.size() + 1);
  for (const auto& [row, array] : arrays_) written.push_back(array.file());
  if (lines_ > 0) written.push_back(path_for(".jsonl"));
  return written;
}

output_files::place output_files::add_array(const tensor_value& value) {
  const std::pair row(value.type, tensor_shape(value.shape.begin() + (value.shape.empty() ? 0 : 1),
                                               value.shape.end()));
  if (!arrays_.contains(row)) {
    const auto file = path_for(arrays_.empty() ? ".npy"
                                               : fmt::format(".{}-{}.npy", name_of(row.first),
                                                             fmt::join(row.second, "x")));
    require_new(file);
    if (arrays_.size() == 1) {
      warn(fmt::format(
          "{} holds only the results of one shape; items.jsonl says where the others are",
          path_for(".npy").string()));
    }
    arrays_.emplace(row, file);
  }
  auto& array = arrays_.at(row);
  const auto first = array.rows();
  array.append(value);
  return {array.file(), first, array.rows() - first, array.file() == path_for(".npy")};
}

output_files::place output_files::add_lines(const std::vector<json>& rows) {
  if (lines_ == 0) require_new(path_for(".jsonl"));
  std::string text;
  for (const auto& row : rows) text += json_text(row) + '\n';
  append_file(path_for(".jsonl")).append(text);
  lines_ += std::ssize(rows);
  return {path_for(".jsonl"), lines_ - std::ssize(rows), std::ssize(rows)};
}

std::vector<std::filesystem::path> output_files::files() const {
  std::vector<std::filesystem::path> written;
  if (!arrays_.empty()) written.push_back(path_for(".npy"));
  if (lines_ > 0) written.push_back(path_for(".jsonl"));
  return written;
}

}  // namespace covey
