// Sums the squares of each row: a workgroup strides along it, and then halves in shared memory.
#version 450

layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Rows { float rows[]; };
layout(binding = 1) writeonly buffer Sums { float sums[]; };
layout(push_constant) uniform Parameters { uint columns; };

shared float partial[gl_WorkGroupSize.x];

void main() {
  uint row = gl_WorkGroupID.x;
  uint lane = gl_LocalInvocationID.x;
  float sum = 0.0;
  for (uint column = lane; column < columns; column += gl_WorkGroupSize.x) {
    float value = rows[row * columns + column];
    sum += value * value;
  }
  partial[lane] = sum;
  barrier();
  for (uint stride = gl_WorkGroupSize.x / 2; stride > 0; stride /= 2) {
    if (lane < stride) {
      partial[lane] += partial[lane + stride];
    }
    barrier();
  }
  if (lane == 0) {
    sums[row] = partial[0];
  }
}
