// Converts a camera's NV12 frame, with BT.709's limited range, to RGBA.
#version 450
#extension GL_EXT_shader_8bit_storage : require

layout(local_size_x = 16, local_size_y = 8) in;
layout(binding = 0) readonly buffer Luma { uint8_t luma[]; };
layout(binding = 1) readonly buffer Chroma { u8vec2 chroma[]; };
layout(binding = 2, rgba8) writeonly uniform image2D picture;

const mat3 to_rgb = mat3(1.0, 1.0, 1.0, 0.0, -0.1873, 1.8556, 1.5748, -0.4681, 0.0);

void main() {
  uvec2 pixel = gl_GlobalInvocationID.xy;
  uvec2 size = imageSize(picture);
  if (any(greaterThanEqual(pixel, size))) {
    return;
  }
  float y = float(uint(luma[pixel.y * size.x + pixel.x]));
  vec2 uv = vec2(uvec2(chroma[pixel.y / 2 * (size.x / 2) + pixel.x / 2]));
  vec3 color = to_rgb * vec3((y - 16.0) / 219.0, (uv - 128.0) / 224.0);
  imageStore(picture, ivec2(pixel), vec4(color, 1.0));
}
