// The tiled product for any device: GEMM and STRUCTURED_GEMM.
#include "portable/gemm_mainloop.h"

#include "common/gemm_kernel.h"
