#include "core/maths/kernels/loops.hpp"

extern "C" constinit const covey::kernel_table COVEY_KERNEL_TABLE{
    .name = COVEY_INSTRUCTION_SET,
    .subtract = covey::loops::subtract,
    .add_scaled = covey::loops::add_scaled,
    .add_signed = covey::loops::add_signed,
    .norm_squared = covey::loops::norm_squared,
    .all_finite = covey::loops::all_finite,
    .measure_drift = covey::loops::measure_drift,
    .sgd = covey::loops::sgd,
    .momentum = covey::loops::momentum,
    .adam = covey::loops::adam,
};
