// Draws two tensors of 1 x rows x columns x 3, each enlarged to fill its half of a picture.
#version 460
#extension GL_ARM_tensors : require

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly uniform tensorARM<float, 4> left;
layout(binding = 1) readonly uniform tensorARM<float, 4> right;
layout(binding = 2, rgba8) writeonly uniform image2D picture;

void main() {
  uvec2 pixel = gl_GlobalInvocationID.xy;
  uvec2 panel = uvec2(imageSize(picture)) / uvec2(2, 1);
  uvec2 cells = uvec2(tensorSizeARM(left, 2), tensorSizeARM(left, 1));
  uvec2 cell = pixel % panel * cells / panel;

  uint at[4] = {0, cell.y, cell.x, 0};
  float color[3];
  if (pixel.x < panel.x) {
    tensorReadARM(left, at, color);
  } else {
    tensorReadARM(right, at, color);
  }
  imageStore(picture, ivec2(pixel), vec4(color[0], color[1], color[2], 1.0));
}
