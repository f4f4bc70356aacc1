// Brings linear HDR light into sRGB's range, with a filmic curve or Reinhard's.
#version 450

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba16f) readonly uniform image2D scene;
layout(binding = 1, rgba8) writeonly uniform image2D picture;
layout(binding = 2) uniform Settings {
  float exposure;
  float filmic;
};

float encode(float light) {
  return light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1.0 / 2.4) - 0.055;
}

void main() {
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  vec3 light = imageLoad(scene, pixel).rgb * exposure;
  if (filmic > 0.0) {
    light = light * (2.51 * light + 0.03) / (light * (2.43 * light + 0.59) + 0.14);
  } else {
    light /= 1.0 + dot(light, vec3(0.2126, 0.7152, 0.0722));
  }
  light = clamp(light, 0.0, 1.0);
  imageStore(picture, pixel, vec4(encode(light.r), encode(light.g), encode(light.b), 1.0));
}
