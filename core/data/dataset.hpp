#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/data/batch.hpp"
#include "core/data/classes.hpp"
#include "core/data/options.hpp"
#include "core/data/sample_view.hpp"

namespace covey {

class random_stream;

/// Samples in the form that a model takes. They stay on disk, and only labels and targets are in
/// memory. Immutable, so any thread may read it.
class dataset {
public:
  /// Throws `input_error` where the data cannot be made to fit the options.
  dataset(std::shared_ptr<const stored_data> stored, data_options options);

  const std::string& origin() const { return stored_->origin; }
  task_kind task() const { return stored_->task; }
  std::size_t size() const { return stored_->size; }
  sample_shape shape() const { return view_.model_shape; }

  /// The outputs that a model needs: the classes, the vocabulary, or the targets of one sample.
  std::size_t classes() const;

  /// The vocabulary of a text; none for regression.
  const class_list& class_names() const { return names_; }

  /// Samples of each class, or a text's tokens of each kind, in the whole data set.
  const std::vector<std::uint64_t>& class_counts() const { return counts_; }

  /// One for each sample; none unless the task is classification.
  std::span<const std::int32_t> labels() const;

  /// The metadata that lets an exported model prepare its input in the same way.
  model_notes notes() const;

  /// Options that give other data, such as a test set, this data's task, shape and column order.
  data_options matching_options() const;

  /// The same samples, numbered by `agreed`; no file is read. Throws `input_error` for a class that
  /// has samples and is not in the list.
  std::shared_ptr<const dataset> relabelled(const class_list& agreed) const;

  const data_options& options() const { return options_; }

  /// Null unless the data is a table.
  const std::shared_ptr<const parsed_table>& table() const {
    return view_.table ? view_.table : stored_->table;
  }

  const std::vector<std::string>& warnings() const { return view_.warnings; }
  const std::vector<std::uint32_t>& name_hashes() const { return stored_->name_hashes; }

  /// Whether reading is slow enough to be worth prefetching on a thread.
  bool is_costly() const { return view_.costly; }

  /// Writes a sample's `shape().size()` values, augmented if `random` is given. Throws
  /// `input_error` if its file has since been damaged.
  void read(std::size_t index, std::span<float> out, random_stream* random = nullptr) const;

  /// Appends a sample's label, its tokens' labels, or its targets.
  void append_labels(std::size_t index, std::vector<std::int32_t>& labels,
                     std::vector<float>& targets) const;

private:
  void number_classes();

  std::shared_ptr<const stored_data> stored_;
  data_options options_;
  sample_view view_;
  class_list names_;
  std::vector<std::uint64_t> counts_;
  std::vector<std::int32_t> class_indices_;  ///< By stored label.
  std::vector<std::int32_t> labels_;         ///< Empty if the stored labels need no renumbering.
};

}  // namespace covey
