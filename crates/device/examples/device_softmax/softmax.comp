#version 460
// The softmax of each row of a row-major matrix, in place, with a workgroup for each row. The SPIR-V
// is what `glslang --target-env vulkan1.2` makes of this.
#extension GL_EXT_buffer_reference : require

const uint THREADS = 256;
layout(local_size_x = THREADS) in;

layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(push_constant) uniform Arguments {
    uint cols;
    Floats matrix;
};

shared float values[THREADS];

// The largest of the workgroup's values, or their sum.
float combine(float value, bool takes_largest) {
    uint thread = gl_LocalInvocationID.x;
    barrier();
    values[thread] = value;
    for (uint width = THREADS / 2; width > 0; width /= 2) {
        barrier();
        if (thread < width) {
            float other = values[thread + width];
            values[thread] = value = takes_largest ? max(value, other) : value + other;
        }
    }
    barrier();
    return values[0];
}

void main() {
    uint row = gl_WorkGroupID.x * cols;
    uint first = row + gl_LocalInvocationID.x;
    float largest = matrix.at[row];
    for (uint entry = first; entry < row + cols; entry += THREADS) {
        largest = max(largest, matrix.at[entry]);
    }
    largest = combine(largest, true);
    float sum = 0;
    for (uint entry = first; entry < row + cols; entry += THREADS) {
        sum += exp(matrix.at[entry] - largest);
    }
    sum = combine(sum, false);
    for (uint entry = first; entry < row + cols; entry += THREADS) {
        matrix.at[entry] = exp(matrix.at[entry] - largest) / sum;
    }
}
