// The tiled product of f32 and c32 from sm_80 on: GEMM and STRUCTURED_GEMM.
#include "sm80/fragments_f32.h"

using Fragments = F32Fragments;
#include "sm80/pipeline.h"
#include "sm80/staged_store.h"
#include "sm80/vector_store.h"

#include "common/gemm_kernel.h"
