#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "actors/worker/script_worker.hpp"
#include "core/maths/sha256.hpp"

// `covey._native`: a `script_worker` for Python. Every call that may wait lets go of the GIL.

namespace covey {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

template <class T>
using host_array = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using byte_array = host_array<const std::uint8_t>;
using without_gil = nb::call_guard<nb::gil_scoped_release>;

std::span<const std::byte> bytes_of(const byte_array& array) {
  return std::as_bytes(std::span(array.data(), array.size()));
}

/// Calls the methods of the same names on a Python object, which its owner keeps alive.
class python_tensors : public staged_tensors {
public:
  explicit python_tensors(nb::handle store) : store_(store) {}

  void read_global(std::size_t tensor) override { call("read_global", tensor); }
  void read_update(std::size_t tensor) override { call("read_update", tensor); }
  void read_gradient(std::size_t tensor) override { call("read_gradient", tensor); }
  void write_global(std::size_t tensor, bool with_weights) override {
    call("write_global", tensor, with_weights);
  }
  void write_update(std::size_t tensor) override { call("write_update", tensor); }
  void add_correction(std::size_t tensor, float kept) override {
    call("add_correction", tensor, kept);
  }
  void drop_correction() override { call("drop_correction"); }
  void write_gradient(std::size_t tensor) override { call("write_gradient", tensor); }
  void roll_back() override { call("roll_back"); }
  void begin_monitoring(bool reset) override { call("begin_monitoring", reset); }
  std::pair<double, double> drift_sums() override {
    return call<std::pair<double, double>>("drift_sums");
  }
  std::vector<float> read_statistics() override {
    return call<std::vector<float>>("read_statistics");
  }
  void write_statistics(const std::vector<float>& values) override {
    call("write_statistics", values);
  }
  void commit_statistics(const std::vector<float>& committed,
                         const std::vector<float>& own) override {
    call("commit_statistics", committed, own);
  }

private:
  template <class Result = void>
  Result call(const char* method, const auto&... arguments) {
    const nb::gil_scoped_acquire gil;
    const auto result = store_.attr(method)(arguments...);
    if constexpr (!std::is_void_v<Result>) return nb::cast<Result>(result);
  }

  nb::handle store_;
};

/// Lets Ctrl-C end a wait.
void check_signals() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

class connection {
public:
  explicit connection(join_options options) {
    options.poll = check_signals;
    worker_ = std::make_unique<script_worker>(std::move(options));
  }

  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;

  /// A forked child has the worker's memory without its threads, and must leave it alone.
  ~connection() {
    if (getpid() != process_) std::ignore = worker_.release();
  }

  script_worker& worker() const {
    if (getpid() != process_)
      throw input_error("only the process that attached can use the worker");
    return *worker_;
  }

  bool start(nb::handle store, const host_array<float>& staging) {
    const nb::gil_scoped_release unlocked;
    return worker().start(tensors_.emplace(store), {staging.data(), staging.size()});
  }

private:
  pid_t process_ = getpid();
  std::optional<python_tensors> tensors_;
  std::unique_ptr<script_worker> worker_;
};

void define_manifest(nb::module_& module) {
  nb::enum_<tensor_role>(module, "Role")
      .value("TRAINED", tensor_role::trained)
      .value("STATISTIC", tensor_role::statistic)
      .value("FROZEN", tensor_role::frozen)
      .value("CONSTANT", tensor_role::constant);
  nb::enum_<layer_kind>(module, "Kind")
      .value("CONVOLUTION", layer_kind::convolution)
      .value("DENSE", layer_kind::dense)
      .value("RECURRENT", layer_kind::recurrent)
      .value("NORMALISATION", layer_kind::normalisation);
  using enum element_type;
  nb::enum_<element_type>(module, "Type")  // By PyTorch's names.
      .value("float64", float64)
      .value("float32", float32)
      .value("float16", float16)
      .value("bfloat16", bfloat16)
      .value("int64", int64)
      .value("int32", int32)
      .value("int16", int16)
      .value("int8", int8)
      .value("uint8", uint8)
      .value("bool", boolean);
  nb::class_<manifest_tensor>(module, "Tensor")
      .def(nb::init<std::string, std::vector<std::uint64_t>, element_type, tensor_role, std::string,
                    layer_kind, std::vector<std::string>, std::string>(),
           "name"_a, "shape"_a, "type"_a, "role"_a, "layer"_a, "kind"_a, "aliases"_a, "digest"_a);
  module.attr("MAX_STATISTICS") = max_statistics;
  module.def(
      "sha256", [](const byte_array& bytes) { return sha256_hex(bytes_of(bytes)); }, without_gil());
}

void define_task(nb::class_<connection>& type) {
  const auto define = [&](const char* name, auto read) {
    type.def_prop_ro(name, [read](const connection& self) { return read(self.worker().task()); });
  };
  define("name", [](const auto& task) { return task.name; });
  define("rank", [](const auto& task) { return task.rank; });
  define("size", [](const auto& task) { return task.workers; });
  define("averages_gradients", [](const auto& task) { return task.settings.averages_gradients; });
  define("needs_direction", [](const auto& task) {
    return monitors_variance(task.settings.strategy) &&
           task.settings.monitor == monitor_kind::linear;
  });
}

nb::object introduce(const connection& self, std::vector<manifest_tensor> tensors,
                     std::vector<float> statistics, std::uint64_t samples,
                     const byte_array& weights, const byte_array& constants) {
  std::shared_ptr<const std::string> others;
  {
    const nb::gil_scoped_release unlocked;
    others = self.worker().introduce({{std::move(tensors)}, {}, {}, std::move(statistics), samples},
                                     bytes_of(weights), bytes_of(constants));
  }
  if (!others) return nb::none();
  return nb::bytearray(others->data(), others->size());
}

void define_connection(nb::module_& module) {
  nb::class_<join_options>(module, "Options")
      .def(nb::init<>())
      .def_rw("address", &join_options::address)
      .def_rw("name", &join_options::name)
      .def_rw("rank", &join_options::rank)
      .def_rw("tls", &join_options::tls)
      .def_rw("state", &join_options::state)
      .def_rw("required", &join_options::required)
      .def_rw("sent_log", &join_options::sent_log)
      .def_rw("lingers", &join_options::lingers)
      .def_rw("warn", &join_options::warn);
  nb::enum_<gradient_outcome>(module, "Gradients")
      .value("AVERAGED", gradient_outcome::averaged)
      .value("OVERFLOW", gradient_outcome::overflow)
      .value("OWN_OVERFLOW", gradient_outcome::own_overflow)
      .value("STOPPED", gradient_outcome::stopped);

  nb::class_<connection> type(module, "Connection");
  define_task(type);
  type.def(nb::init<join_options>(), without_gil())
      .def_prop_ro("steps", [](const connection& self) { return self.worker().job_step(); })
      .def_prop_ro("holds_old_checkpoint",
                   [](const connection& self) { return self.worker().holds_old_checkpoint(); })
      .def("introduce", &introduce)
      .def("start", &connection::start)
      .def(
          "step", [](const connection& self) { return self.worker().step(); }, without_gil())
      .def(
          "push_gradients",
          [](const connection& self, std::size_t layer) { self.worker().push_gradients(layer); },
          without_gil())
      .def(
          "average_gradients",
          [](const connection& self) { return self.worker().average_gradients(); }, without_gil())
      .def("log",
           [](const connection& self, const std::vector<std::pair<std::string, double>>& figures) {
             std::vector<named_figure> named;
             named.reserve(figures.size());
             for (const auto& [name, value] : figures) named.push_back({name, value});
             return self.worker().log(std::move(named));
           })
      .def(
          "finish", [](const connection& self) { self.worker().finish(); }, without_gil())
      .def(
          "leave",
          [](const connection& self, const std::string& reason) { self.worker().leave(reason); },
          without_gil());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* type, const std::exception& error) {
    PyErr_SetString(nb::module_::import_("covey._errors").attr(type).ptr(), error.what());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const input_error& error) {
    raise("InputError", error);
  } catch (const std::runtime_error& error) {
    raise("JobError", error);
  }
}

}  // namespace
}  // namespace covey

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind's macro declares it.
NB_MODULE(_native, module) {
  // A worker lives until the interpreter ends, which nanobind would report as a leak.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(covey::translate);
  module.attr("VERSION") = COVEY_VERSION;
  covey::define_manifest(module);
  covey::define_connection(module);
}
