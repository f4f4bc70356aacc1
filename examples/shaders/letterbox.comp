// Fits a picture into a network's square input, bilinearly, and normalizes it into three planes.
#version 450

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0, rgba8) readonly uniform image2D picture;
layout(binding = 1) writeonly buffer Planes { float planes[]; };
layout(push_constant) uniform Parameters {
  vec3 mean;
  int side;
  vec3 deviation;
};

const vec3 padding = vec3(114.0 / 255.0);

vec3 texel(int x, int y) {
  return imageLoad(picture, ivec2(x, y)).rgb;
}

vec3 bilinear(vec2 position) {
  ivec2 last = imageSize(picture) - 1;
  position = clamp(position, vec2(0), vec2(last));
  ivec2 low = ivec2(position);
  ivec2 high = min(low + 1, last);
  vec2 weight = position - vec2(low);
  vec3 top = mix(texel(low.x, low.y), texel(high.x, low.y), weight.x);
  vec3 bottom = mix(texel(low.x, high.y), texel(high.x, high.y), weight.x);
  return mix(top, bottom, weight.y);
}

void main() {
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  if (pixel.x >= side || pixel.y >= side) {
    return;
  }
  vec2 size = vec2(imageSize(picture));
  float scale = max(size.x, size.y) / float(side);
  vec2 source = (vec2(pixel) + 0.5 - 0.5 * float(side)) * scale + 0.5 * size;
  vec3 color = padding;
  if (all(greaterThanEqual(source, vec2(0))) && all(lessThan(source, size))) {
    color = bilinear(source - 0.5);
  }
  color = (color - mean) / deviation;
  for (int channel = 0; channel < 3; ++channel) {
    planes[(channel * side + pixel.y) * side + pixel.x] = color[channel];
  }
}
