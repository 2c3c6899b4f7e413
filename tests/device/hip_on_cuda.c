/* For tests only: the part of HIP and rocBLAS that ferroblas uses, forwarded to CUDA. It runs the
 * HIP backend on an NVIDIA card, and shows nothing about AMD's. Build it under all three names:
 *
 *   gcc -shared -fPIC hip_on_cuda.c -I$CUDA/include -L$CUDA/lib64 -lcuda -lnvrtc -lcublas \
 *       -o libamdhip64.so.7
 *   ln -s libamdhip64.so.7 libhiprtc.so.7
 *   ln -s libamdhip64.so.7 librocblas.so.7
 *
 * HIP and CUDA give the statuses and flags that pass through here the same numbers. */
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#define FORWARD(name, parameters, call) \
    int name parameters { return call; }
#define HIP_MEMCPY_DEFAULT 4

static __thread int current;

const char *hipGetErrorString(int status) {
    const char *words = 0;
    cuGetErrorString(status, &words);
    return words;
}

int hipSetDevice(int index) {
    static CUcontext contexts[64];
    CUresult status = contexts[index] ? 0 : cuDevicePrimaryCtxRetain(&contexts[index], index);
    current = index;
    return status ? status : cuCtxSetCurrent(contexts[index]);
}

int hipMemcpy2DAsync(CUdeviceptr to, size_t to_pitch, CUdeviceptr from, size_t from_pitch,
                     size_t width, size_t height, int kind, CUstream stream) {
    CUDA_MEMCPY2D copy = {
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED, .srcDevice = from, .srcPitch = from_pitch,
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED, .dstDevice = to, .dstPitch = to_pitch,
        .WidthInBytes = width, .Height = height,
    };
    return kind == HIP_MEMCPY_DEFAULT ? cuMemcpy2DAsync(&copy, stream) : CUDA_ERROR_INVALID_VALUE;
}

/* AMD numbers the attributes its own way. */
int hipDeviceGetAttribute(int *value, int attribute, int index) {
    CUdevice_attribute same = attribute == 16   ? CU_DEVICE_ATTRIBUTE_INTEGRATED
                              : attribute == 19 ? CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE
                              : attribute == 63 ? CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
                              : attribute == 74 ? CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK
                              : attribute == 87 ? CU_DEVICE_ATTRIBUTE_WARP_SIZE
                                                : CU_DEVICE_ATTRIBUTE_MAX;
    return cuDeviceGetAttribute(value, same, index);
}

/* NVRTC is not given the architecture, so the name stays empty. */
FORWARD(hipGetDevicePropertiesR0600, (void *properties, int index), 0)
FORWARD(hipRuntimeGetVersion, (int *version), (*version = 70000000, 0))
FORWARD(hipGetDeviceCount, (int *count), cuInit(0) ?: cuDeviceGetCount(count))
FORWARD(hipDeviceGet, (CUdevice *device, int index), cuDeviceGet(device, index))
FORWARD(hipDeviceGetPCIBusId, (char *id, int size, int of), cuDeviceGetPCIBusId(id, size, of))
FORWARD(hipDeviceGetName, (char *name, int size, CUdevice of), cuDeviceGetName(name, size, of))
FORWARD(hipDeviceTotalMem, (size_t *bytes, CUdevice device), cuDeviceTotalMem(bytes, device))
FORWARD(hipGetDevice, (int *index), (*index = current, 0))
FORWARD(hipModuleLoadData, (CUmodule *module, const void *code), cuModuleLoadData(module, code))
FORWARD(hipModuleUnload, (CUmodule module), cuModuleUnload(module))
FORWARD(hipModuleGetFunction, (CUfunction *function, CUmodule module, const char *name),
        cuModuleGetFunction(function, module, name))
FORWARD(hipModuleLaunchKernel,
        (CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
         unsigned bz, unsigned shared, CUstream stream, void **arguments, void **extra),
        cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra))
FORWARD(hipMemGetInfo, (size_t *free, size_t *total), cuMemGetInfo(free, total))
FORWARD(hipMalloc, (CUdeviceptr *address, size_t bytes), cuMemAlloc(address, bytes))
FORWARD(hipFree, (CUdeviceptr address), cuMemFree(address))
FORWARD(hipHostMalloc, (void **to, size_t bytes, unsigned flags), cuMemHostAlloc(to, bytes, flags))
FORWARD(hipHostFree, (void *address), cuMemFreeHost(address))
FORWARD(hipMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, int kind, CUstream stream),
        kind == HIP_MEMCPY_DEFAULT ? cuMemcpyAsync(to, from, bytes, stream)
                                   : CUDA_ERROR_INVALID_VALUE)
FORWARD(hipStreamCreateWithFlags, (CUstream *stream, unsigned flags), cuStreamCreate(stream, flags))
FORWARD(hipStreamDestroy, (CUstream stream), cuStreamDestroy(stream))
FORWARD(hipStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags),
        cuStreamWaitEvent(stream, event, flags))
FORWARD(hipEventCreateWithFlags, (CUevent *event, unsigned flags), cuEventCreate(event, flags))
FORWARD(hipEventDestroy, (CUevent event), cuEventDestroy(event))
FORWARD(hipEventRecord, (CUevent event, CUstream stream), cuEventRecord(event, stream))
FORWARD(hipEventQuery, (CUevent event), cuEventQuery(event))
FORWARD(hipEventSynchronize, (CUevent event), cuEventSynchronize(event))
FORWARD(hipEventElapsedTime, (float *ms, CUevent from, CUevent to),
        cuEventElapsedTime(ms, from, to))

/* NVRTC has no -O3, and PTX stands for the code. */
static const char *const OPTIONS[] = {"--std=c++17", "-w"};

FORWARD(hiprtcCreateProgram,
        (nvrtcProgram *program, const char *source, const char *name, int count,
         const char *const *headers, const char *const *names),
        nvrtcCreateProgram(program, source, name, count, headers, names))
FORWARD(hiprtcCompileProgram, (nvrtcProgram program, int count, const char *const *options),
        nvrtcCompileProgram(program, 2, OPTIONS))
FORWARD(hiprtcGetProgramLogSize, (nvrtcProgram it, size_t *size), nvrtcGetProgramLogSize(it, size))
FORWARD(hiprtcGetProgramLog, (nvrtcProgram program, char *log), nvrtcGetProgramLog(program, log))
FORWARD(hiprtcGetCodeSize, (nvrtcProgram program, size_t *size), nvrtcGetPTXSize(program, size))
FORWARD(hiprtcGetCode, (nvrtcProgram program, char *code), nvrtcGetPTX(program, code))
FORWARD(hiprtcDestroyProgram, (nvrtcProgram *program), nvrtcDestroyProgram(program))

FORWARD(rocblas_create_handle, (cublasHandle_t *to),
        cublasCreate(to) ||
        cublasSetMathMode(*to, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION))
FORWARD(rocblas_set_atomics_mode, (cublasHandle_t of, int mode), cublasSetAtomicsMode(of, mode))
FORWARD(rocblas_destroy_handle, (cublasHandle_t handle), cublasDestroy(handle))
FORWARD(rocblas_set_stream, (cublasHandle_t handle, CUstream on), cublasSetStream(handle, on))

static cudaDataType type_of(int type) {
    static const cudaDataType from_150[] = {CUDA_R_16F, CUDA_R_32F, CUDA_R_64F,
                                            CUDA_C_16F, CUDA_C_32F, CUDA_C_64F};
    return type == 168 ? CUDA_R_16BF : from_150[type - 150];
}

int rocblas_gemm_strided_batched_ex(
    cublasHandle_t handle, int op_a, int op_b, int m, int n, int k, void *alpha, void *a,
    int a_type, int lda, long stride_a, void *b, int b_type, int ldb, long stride_b, void *beta,
    void *c, int c_type, int ldc, long stride_c, void *d, int d_type, int ldd, long stride_d,
    int count, int sums, int algorithm, int solution, unsigned flags) {
    if (d != c || d_type != c_type || ldd != ldc || stride_d != stride_c) return 2;
    if (algorithm || solution || flags) return 2;
    return cublasGemmStridedBatchedEx(
        handle, op_a - 111, op_b - 111, m, n, k, alpha, a, type_of(a_type), lda, stride_a, b,
        type_of(b_type), ldb, stride_b, beta, c, type_of(c_type), ldc, stride_c, count,
        sums == 152 || sums == 155 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}
