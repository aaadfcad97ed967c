#include "core/pipeline/input.hpp"

#include "core/data/source.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

class test_images : public item_source {
public:
  test_images(const input_settings& settings, const std::vector<tensor_spec>& inputs)
      : part_(load_test(settings.sources.front())),
        preparation_(settings.preparation),
        items_(settings.repeat * part_.indices.size()) {
    const auto [channels, height, width] = part_.samples->shape();
    for (const auto length : {std::size_t{1}, channels, height, width}) {
      shape_.push_back(static_cast<std::int64_t>(length));
    }
    if (inputs.size() != 1 || !fits({element_type::float32, shape_}, inputs.front())) {
      throw input_error("{} gives {}, but the model takes {}", settings.sources.front(),
                        describe(element_type::float32, shape_),
                        describe(inputs.front().type, inputs.front().shape));
    }
  }

  std::optional<input_item> next() override {
    if (number_ == items_) return std::nullopt;
    std::vector<float> pixels(part_.samples->shape().size());
    part_.samples->read(part_.indices[number_ % part_.indices.size()], pixels);
    normalise(preparation_, 1, pixels.size(), pixels);
    return input_item{{owning(element_type::float32, shape_, std::move(pixels))}, number_++};
  }

  std::optional<std::uint64_t> size() const override { return items_; }

private:
  data_part part_;
  preprocessing preparation_;
  std::uint64_t items_;
  tensor_shape shape_;
  std::uint64_t number_ = 0;
};

}  // namespace

std::unique_ptr<item_source> open_input(const input_settings& settings,
                                        const std::vector<tensor_spec>& inputs) {
  if (settings.sources.size() == 1 && is_builtin_source(settings.sources.front())) {
    return std::make_unique<test_images>(settings, inputs);
  }
  return open_items(settings, inputs);
}

}  // namespace covey
