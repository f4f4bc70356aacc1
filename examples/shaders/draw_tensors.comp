// Draws two tensors of rows x columns x 3 side by side, each enlarged to fit its half of a picture.
#version 450

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer Left { float left[]; };
layout(binding = 1) readonly buffer Right { float right[]; };
layout(binding = 2, rgba8) writeonly uniform image2D picture;
layout(push_constant) uniform Parameters {
  int rows;
  int columns;
};

const int margin = 8;
const vec3 background = vec3(0.12);

void main() {
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  ivec2 size = imageSize(picture);
  if (pixel.x >= size.x || pixel.y >= size.y) {
    return;
  }
  ivec2 panel = ivec2(size.x / 2, size.y);
  ivec2 room = panel - 2 * margin;
  int zoom = max(1, min(room.x / columns, room.y / rows));
  ivec2 drawn = zoom * ivec2(columns, rows);
  bool is_right = pixel.x >= panel.x;
  ivec2 at = pixel - ivec2(is_right ? panel.x : 0, 0) - (panel - drawn) / 2;

  vec3 color = background;
  if (at.x >= 0 && at.y >= 0 && at.x < drawn.x && at.y < drawn.y) {
    int first = 3 * (at.y / zoom * columns + at.x / zoom);
    if (is_right) {
      color = vec3(right[first], right[first + 1], right[first + 2]);
    } else {
      color = vec3(left[first], left[first + 1], left[first + 2]);
    }
  }
  imageStore(picture, pixel, vec4(color, 1.0));
}
