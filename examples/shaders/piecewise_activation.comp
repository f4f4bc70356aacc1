// An activation in four pieces: an exponential tail, a smooth ramp, a line and a logarithmic top.
#version 450

layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Input { float x[]; };
layout(binding = 1) writeonly buffer Output { float y[]; };

float activate(float value) {
  if (value < -1.0) {
    return 0.25 * (exp(value + 1.0) - 1.0);
  }
  if (value < 1.0) {
    return 0.25 * (value + 1.0) * (value + 1.0);
  }
  if (value < 3.0) {
    return value;
  }
  return 3.0 + log(value - 2.0);
}

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < x.length()) {
    y[i] = activate(x[i]);
  }
}
