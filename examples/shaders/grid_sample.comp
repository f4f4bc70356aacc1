// Warps a stack of planes by a grid of positions from -1 to 1: bilinear, with zeros outside.
#version 450

layout(local_size_x = 16, local_size_y = 8) in;
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) readonly buffer Grid { vec2 grid[]; };
layout(binding = 2) writeonly buffer Warped { float warped[]; };
layout(push_constant) uniform Parameters {
  ivec2 size;
  int channels;
};

float fetch(int channel, ivec2 at) {
  if (at.x < 0 || at.y < 0 || at.x >= size.x || at.y >= size.y) {
    return 0.0;
  }
  return source[(channel * size.y + at.y) * size.x + at.x];
}

void main() {
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  if (pixel.x >= size.x || pixel.y >= size.y) {
    return;
  }
  vec2 position = ((grid[pixel.y * size.x + pixel.x] + 1.0) * vec2(size) - 1.0) * 0.5;
  ivec2 corner = ivec2(floor(position));
  vec2 weight = position - floor(position);
  for (int channel = 0; channel < channels; ++channel) {
    float top = mix(fetch(channel, corner), fetch(channel, corner + ivec2(1, 0)), weight.x);
    float bottom = mix(fetch(channel, corner + ivec2(0, 1)), fetch(channel, corner + 1), weight.x);
    warped[(channel * size.y + pixel.y) * size.x + pixel.x] = mix(top, bottom, weight.y);
  }
}
