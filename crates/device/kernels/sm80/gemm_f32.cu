// The tiled product of f32 and c32 from sm_80 on: GEMM, SMALL_GEMM and STRUCTURED_GEMM.
#include "sm80/fragments_f32.h"

using Fragments = F32Fragments;
#include "sm80/pipeline.h"

#include "common/gemm_kernel.h"
