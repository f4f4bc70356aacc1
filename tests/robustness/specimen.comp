#version 460
// A little of everything: buffers, an image, push constants, shared memory, loops and calls.
layout(local_size_x = 8) in;
layout(constant_id = 1) const int taps = 3;
layout(push_constant) uniform Settings { float gain; uint rounds; };
layout(binding = 0) readonly buffer Source { vec4 source[]; };
layout(binding = 1) buffer Target { uint hits; float target[]; };
layout(binding = 2) uniform sampler2D picture;
shared float tile[8];

float shape(float x, int kind) {
  switch (kind) {
  case 0: return x * gain;
  case 1: return max(x, 0.25);
  default: return 1.0 - x;
  }
}

void main() {
  uint at = gl_GlobalInvocationID.x;
  float weights[4] = float[](1.0, 0.5, 0.25, 2.0);
  tile[at % 8] = source[at][at & 3] + texelFetch(picture, ivec2(at, 1), 0).g;
  barrier();
  float sum = 0.0;
  for (uint i = 0; i < rounds; ++i) {
    sum += shape(tile[(at + i) % 8], int(i) % taps) * weights[i >> 3];
    if (sum > 9.0) break;
  }
  if (sum > 2.0) atomicAdd(hits, 1);
  target[at] = sum;
}
