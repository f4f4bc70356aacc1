// Counts the steps that each point of the plane takes to escape.
#version 450

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer Steps { uint steps[]; };
layout(push_constant) uniform Parameters {
  vec2 corner;
  uvec2 size;
  float spacing;
  uint limit;
};

void main() {
  uvec2 pixel = gl_GlobalInvocationID.xy;
  if (pixel.x >= size.x || pixel.y >= size.y) {
    return;
  }
  vec2 c = corner + vec2(pixel) * spacing;
  vec2 z = vec2(0);
  uint count = 0;
  for (; count < limit; ++count) {
    if (dot(z, z) > 4.0) {
      break;
    }
    z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
  }
  steps[pixel.y * size.x + pixel.x] = count;
}
