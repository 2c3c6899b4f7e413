// The tiled product of f64 and c64 from sm_80 on: GEMM and STRUCTURED_GEMM.
#include "sm80/fragments_f64.h"

// f64 does better with short steps, which spread its copies more widely among the multiplications.
#ifdef COMPLEX
using Fragments = F64Fragments<2>;
#else
using Fragments = F64Fragments<1>;
#endif
#include "sm80/pipeline.h"

#include "common/gemm_kernel.h"
