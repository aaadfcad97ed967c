#include "core/maths/kernels/loops.hpp"

extern "C" constinit const covey::kernel_table COVEY_KERNEL_TABLE{
    .name = COVEY_INSTRUCTION_SET,
    .subtract = covey::loops::subtract,
    .add_scaled = covey::loops::add_scaled,
    .add_signed = covey::loops::add_signed,
    .norm_squared = covey::loops::norm_squared,
    .all_finite = covey::loops::all_finite,
    .measure_drift = covey::loops::measure_drift,
    .add_with_peaks = covey::loops::add_with_peaks,
    .select_reaching = covey::loops::select_reaching,
    .select_changed = covey::loops::select_changed,
    .count_changed = covey::loops::count_changed,
    .ranked_magnitude = covey::loops::ranked_magnitude,
    .sgd = covey::loops::sgd,
    .momentum = covey::loops::momentum,
    .adam = covey::loops::adam,
};
