#include "core/items/item_source.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <functional>
#include <mutex>
#include <system_error>
#include <utility>

#include <atomic>
#include "core/data/source.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"
#include "core/items/array_items.hpp"
#include "core/items/ffmpeg.hpp"
#include "core/items/picture_input.hpp"
#include "core/items/table_items.hpp"
#include "core/items/video_items.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;
using file_list = std::vector<std::string>;

/// Starts a source from its beginning. Sources are opened in turn, since there may be thousands.
using opener = std::function<std::unique_ptr<item_source>()>;

constexpr std::uint64_t rows_at_once = 256;

class picture_items final : public item_source {
public:
  picture_items(std::shared_ptr<const file_list> files, picture_input input)
      : files_(std::move(files)), input_(std::move(input)) {}

  std::optional<input_item> next() override {
    if (number_ == files_->size()) return {};
    input_item item{.number = number_, .name = (*files_)[number_]};
    ++number_;
    try {
      input_.fill(item, read_picture(item.name));
    } catch (const input_error& error) {
      item.error = error.what();
    }
    return item;
  }

  std::optional<std::uint64_t> size() const override { return files_->size(); }

private:
  std::shared_ptr<const file_list> files_;
  picture_input input_;
  std::uint64_t number_ = 0;
};

class single_item final : public item_source {
public:
  explicit single_item(input_item item) : item_(std::move(item)) {}
  std::optional<input_item> next() override { return std::exchange(item_, std::nullopt); }
  std::optional<std::uint64_t> size() const override { return 1; }

private:
  std::optional<input_item> item_;
};

/// Numbers run on across sources and passes.
class chained_items final : public item_source {
public:
  chained_items(std::vector<opener> openers, std::uint64_t passes,
                std::optional<std::uint64_t> pass_size)
      : openers_(std::move(openers)), passes_(passes), pass_size_(pass_size) {}

  std::optional<std::uint64_t> size() const override {
    return pass_size_ ? std::optional(*pass_size_ * passes_) : std::nullopt;
  }

  std::optional<input_item> next() override {
    while (auto* source = current()) {
      if (auto item = source->next()) {
        item->number += first_number_;
        next_number_ = item->number + 1;
        return item;
      }
      const std::lock_guard lock(mutex_);
      current_.reset();
    }
    return {};
  }

  void close() override {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    if (current_) current_->close();
  }

private:
  item_source* current() {
    const std::lock_guard lock(mutex_);
    if (closed_) return nullptr;
    if (!current_ && opened_ / openers_.size() < passes_) {
      current_ = openers_[opened_++ % openers_.size()]();
      first_number_ = next_number_;
    }
    return current_.get();
  }

  std::vector<opener> openers_;
  std::uint64_t passes_;
  std::optional<std::uint64_t> pass_size_;
  std::uint64_t opened_ = 0;
  std::uint64_t first_number_ = 0;
  std::uint64_t next_number_ = 0;
  std::mutex mutex_;
  std::unique_ptr<item_source> current_;
  bool closed_ = false;
};

/// Checks each source as it is added.
class source_list {
public:
  source_list(const input_settings& settings, const std::vector<tensor_spec>& inputs)
      : settings_(settings), inputs_(inputs) {}

  void add(const std::string& source) {
    if (is_builtin_source(source) && add_data_set(source)) return;
    require_source(source);
    if (is_live(source)) return add_video(source);
    if (std::error_code unreadable; fs::is_directory(source, unreadable)) return add_folder(source);
    if (is_array_file(source)) return add_array(source);
    if (is_named_as_picture(source)) return add_pictures({source}, source);
    if (!add_data_set(source)) add_video(source);
  }

  std::unique_ptr<item_source> finish() {
    open_waiting_arrays();
    return std::make_unique<chained_items>(std::move(openers_), settings_.repeat,
                                           has_video_ ? std::nullopt : std::optional(size_));
  }

private:
  void add_folder(const std::string& folder) {
    if (auto files = pictures_in(folder); !files.empty()) {
      return add_pictures(std::move(files), folder);
    }
    // ONNX's test data keeps the expected outputs beside the inputs.
    auto arrays = entries_of(folder);
    std::erase_if(arrays, [](const fs::path& file) {
      return !is_array_file(file) ||
             (extension_of(file) == ".pb" && file.filename().string().starts_with("output_"));
    });
    if (arrays.empty() && add_data_set(folder)) return;
    if (arrays.empty())
      throw input_error("{}: no pictures, arrays or other data in this folder", folder);
    // input_10 comes after input_9.
    if (inputs_.size() > 1 && arrays.front().stem() == "input_0") {
      std::ranges::stable_sort(arrays, {},
                               [](const fs::path& file) { return file.native().size(); });
    }
    for (const auto& file : arrays) add_array(file.string());
  }

  /// False unless the source is a table, a text, or IDX or CIFAR files.
  bool add_data_set(const std::string& source) {
    if (const auto file = table_in(source); file && add_columns(*file)) return true;
    auto options = options_for(inputs_.front(), settings_.preparation);
    options.columns = settings_.columns;
    options.classes = settings_.vocabulary;
    options.length = settings_.length;
    options.ignore = settings_.ignore;
    options.table.dialect = settings_.table.dialect;
    auto samples = load_unlabelled(source, options);
    if (!samples) return false;
    if (inputs_.size() > 1) {
      throw input_error("{}: it fills one input, but the model has {}; give them as a .npz file",
                        source, inputs_.size());
    }
    const array_feed feed(std::move(samples), inputs_.front(), options.channels_last);
    size_ += feed.items();
    push([feed] { return open_feeds({feed}); });
    return true;
  }

  /// False unless the model takes a table's columns by a plan, or as inputs of their own.
  bool add_columns(const fs::path& file) {
    auto settings = settings_;
    settings.table.plan = plan_of_inputs(inputs_, settings_);
    if (settings.table.plan.empty()) return false;
    if (settings.preparation.normalises())
      throw input_error(
          "a mean or deviation cannot apply to a model that takes a table's raw columns");
    const auto feed = open_table_feed(file, settings, inputs_);
    auto warnings = feed.table()->warnings;
    for (const auto& found : feed.unreadable_cells())
      warnings.push_back(found + ", which counts as missing");
    std::ranges::copy(feed.unfamiliar_cells(), std::back_inserter(warnings));
    // Results are numbered in whole batches, so a source that others follow goes row by row.
    const bool is_alone = settings.sources.size() == 1 && settings.repeat == 1;
    const auto fixed = inputs_[0].shape.empty() ? free_axis : inputs_[0].shape[0];
    const auto batch = static_cast<std::uint32_t>(fixed > 0 ? fixed
                                                  : is_alone && !settings_.table.plan.empty()
                                                      ? std::min(rows_at_once, feed.table()->rows)
                                                      : 1);
    push([feed, batch, warning = fmt::to_string(fmt::join(warnings, "; "))] {
      return table_items(feed, batch, warning);
    });
    size_ += openers_.back()()->size().value_or(0);
    return true;
  }

  void add_pictures(file_list files, const std::string& source) {
    size_ += files.size();
    push([files = std::make_shared<const file_list>(std::move(files)),
          input = picture_input(inputs_, settings_.preparation, source)] {
      return std::make_unique<picture_items>(files, input);
    });
  }

  void add_video(const std::string& source) {
    has_video_ = true;
    push([source,
          input = picture_input(inputs_, settings_.preparation, without_credentials(source)),
          drop_stale = settings_.drop_stale] { return open_video(source, input, drop_stale); });
    const auto trial = openers_.back()();
    if (!is_live(source)) trial->next();
  }

  void add_array(const std::string& file) {
    const bool archive = extension_of(file) == ".npz";
    if (archive) open_waiting_arrays();
    waiting_arrays_.push_back(file);
    if (archive || waiting_arrays_.size() == inputs_.size()) open_waiting_arrays();
  }

  void open_waiting_arrays() {
    if (waiting_arrays_.empty()) return;
    openers_.emplace_back(
        [files = std::exchange(waiting_arrays_, {}), inputs = inputs_,
         preparation = settings_.preparation] { return open_arrays(files, inputs, preparation); });
    size_ += openers_.back()()->size().value_or(0);
  }

  void push(opener source) {
    open_waiting_arrays();
    openers_.push_back(std::move(source));
  }

  const input_settings& settings_;
  const std::vector<tensor_spec>& inputs_;
  file_list waiting_arrays_;  ///< Until there is one for each input.
  std::vector<opener> openers_;
  std::uint64_t size_ = 0;
  bool has_video_ = false;
};

class later_items : public item_source {
public:
  later_items(std::unique_ptr<item_source> all, std::uint64_t skip)
      : all_(std::move(all)), skip_(skip) {}

  std::optional<input_item> next() override {
    while (skip_ > 0 && !closed_ && all_->next()) --skip_;
    return skip_ > 0 ? std::nullopt : all_->next();
  }
  std::optional<std::uint64_t> size() const override { return all_->size(); }
  void close() override {
    closed_ = true;
    all_->close();
  }

private:
  std::unique_ptr<item_source> all_;
  std::uint64_t skip_;
  std::atomic<bool> closed_ = false;
};

}  // namespace

std::unique_ptr<item_source> one_item(input_item item) {
  return std::make_unique<single_item>(std::move(item));
}

bool is_live(const std::string& source) {
  return source.find("://") != std::string::npos || source.starts_with("/dev/video") ||
         source.starts_with("/dev/v4l/");
}

std::unique_ptr<item_source> open_items(const input_settings& settings,
                                        const std::vector<tensor_spec>& inputs) {
  if (settings.sources.empty()) throw input_error("no input is given");
  if (inputs.empty()) throw input_error("the model has no inputs");
  source_list sources(settings, inputs);
  for (const auto& source : settings.sources) {
    if (is_live(source) && &source != &settings.sources.back()) {
      throw input_error("{}: a live source never ends, so it must be the last input",
                        without_credentials(source));
    }
    sources.add(source);
  }
  if (settings.skip == 0) return sources.finish();
  return std::make_unique<later_items>(sources.finish(), settings.skip);
}

}  // namespace covey
