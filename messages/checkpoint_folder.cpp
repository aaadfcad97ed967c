#include "messages/checkpoint_folder.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "messages/checkpoint_file.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view checkpoint_prefix = "step-";

std::vector<fs::path> files_in(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> files;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(folder, missing)) {
    if (entry.path().filename().string().starts_with(prefix)) files.push_back(entry.path());
  }
  return files;
}

void keep_only(const fs::path& folder, std::string_view prefix, const std::vector<fs::path>& kept) {
  for (const auto& file : files_in(folder, prefix)) {
    const auto stored = file.extension() == ".partial" ? file.stem() : file;
    if (stored.extension() != ".checkpoint" && stored.extension() != ".state") continue;
    std::error_code ignored;
    if (std::ranges::find(kept, file) == kept.end()) fs::remove(file, ignored);
  }
}

run_checkpoint read_state(const fs::path& file) {
  std::vector<float> reached;
  auto last = read_checkpoint(file, [&](const state_piece& piece) {
    if (piece.part == state_part::reached_model) append_piece(reached, piece);
  });
  auto* header = std::get_if<run_checkpoint>(&last);
  if (header == nullptr) throw protocol_error("it lacks the coordinator's state");
  if (auto& kept = header->reached ? header->reached : header->best) {
    kept->model = std::make_shared<const std::vector<float>>(std::move(reached));
  }
  return std::move(*header);
}

}  // namespace

fs::path checkpoint_path(const fs::path& folder, std::uint64_t step) {
  return folder / fmt::format("{}{:012}.checkpoint", checkpoint_prefix, step);
}

std::optional<stored_checkpoint> newest_checkpoint(
    const fs::path& folder, const std::function<void(const std::string&)>& warn) {
  auto files = files_in(folder, checkpoint_prefix);
  std::ranges::sort(files, std::greater());
  for (const auto& file : files) {
    if (file.extension() != ".checkpoint") continue;
    stored_checkpoint found{file};
    try {
      found.state = read_state(file);
    } catch (const protocol_error& error) {
      warn(fmt::format("{} is damaged, and is passed over: {}", file.string(), error.what()));
      continue;
    } catch (const input_error& error) {
      throw input_error("cannot resume from {}: {}", file.string(), error.what());
    }
    return found;
  }
  return std::nullopt;
}

void keep_checkpoints(const fs::path& folder, const std::vector<fs::path>& files) {
  keep_only(folder, checkpoint_prefix, files);
}

state_folder::state_folder(fs::path folder, std::uint64_t run, std::uint32_t rank)
    : folder_(std::move(folder)), prefix_(fmt::format("{:016x}-{}-", run, rank)) {}

fs::path state_folder::path_of(std::uint64_t stamp) const {
  return folder_ / fmt::format("{}{:016x}.state", prefix_, stamp);
}

std::optional<worker_state> state_folder::load(std::uint64_t stamp) const try {
  worker_state state;
  const auto last = read_checkpoint(path_of(stamp), [&](const state_piece& piece) {
    append_piece(state.arrays[piece.part], piece);
  });
  const auto* header = std::get_if<worker_checkpoint>(&last);
  if (header == nullptr || header->stamp != stamp) return std::nullopt;
  state.updates = header->updates;
  return state;
} catch (const protocol_error&) {
  return std::nullopt;
}

void state_folder::keep(const std::vector<std::uint64_t>& stamps) const {
  std::vector<fs::path> files(stamps.size());
  std::ranges::transform(stamps, files.begin(), [&](auto stamp) { return path_of(stamp); });
  keep_only(folder_, prefix_, files);
}

}  // namespace covey
