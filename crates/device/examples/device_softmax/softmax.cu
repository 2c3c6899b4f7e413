// The softmax of each row of a row-major matrix, in place, with a block for each row. hiprtc compiles
// this source, and NVRTC made the PTX from it.
constexpr int THREADS = 256;

// The largest of the block's values, or their sum.
__device__ float combine(float value, bool takes_largest) {
    __shared__ float values[THREADS];
    __syncthreads();
    values[threadIdx.x] = value;
    for (unsigned width = THREADS / 2; width > 0; width /= 2) {
        __syncthreads();
        if (threadIdx.x < width) {
            float other = values[threadIdx.x + width];
            values[threadIdx.x] = value = takes_largest ? fmaxf(value, other) : value + other;
        }
    }
    __syncthreads();
    return values[0];
}

extern "C" __global__ void softmax(unsigned cols, float *matrix) {
    float *row = matrix + (unsigned long long)blockIdx.x * cols;
    float largest = row[0];
    for (unsigned col = threadIdx.x; col < cols; col += THREADS) largest = fmaxf(largest, row[col]);
    largest = combine(largest, true);
    float sum = 0;
    for (unsigned col = threadIdx.x; col < cols; col += THREADS) sum += expf(row[col] - largest);
    sum = combine(sum, false);
    for (unsigned col = threadIdx.x; col < cols; col += THREADS) {
        row[col] = expf(row[col] - largest) / sum;
    }
}
