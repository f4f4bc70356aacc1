// Scales a uint8 frame into a window of a network's input, which is three planes of 0..1, and fills
// the rest with grey.
#version 450

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) uniform sampler2D frame;
// The left, top, width and height.
layout(binding = 1) readonly buffer Window { ivec4 window; };
layout(binding = 2) writeonly buffer Planes { float planes[]; };
layout(push_constant) uniform Parameters {
  int rows;
  int columns;
};

void main() {
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  if (pixel.x >= columns || pixel.y >= rows) {
    return;
  }
  ivec2 inside = pixel - window.xy;
  vec3 color = vec3(114.0 / 255.0);
  if (all(greaterThanEqual(inside, ivec2(0))) && all(lessThan(inside, window.zw))) {
    color = textureLod(frame, (vec2(inside) + 0.5) / vec2(window.zw), 0.0).rgb;
  }
  for (int channel = 0; channel < 3; ++channel) {
    planes[(channel * rows + pixel.y) * columns + pixel.x] = color[channel];
  }
}
