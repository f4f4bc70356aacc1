// For each point, finds the first box that holds it, or -1.
#version 450

layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer Points { vec2 points[]; };
layout(binding = 1) readonly buffer Boxes { vec4 boxes[]; };
layout(binding = 2) writeonly buffer Matches { int matches[]; };

int find(vec2 point) {
  for (int i = 0; i < boxes.length(); ++i) {
    vec4 box = boxes[i];
    if (point.x >= box.x && point.y >= box.y && point.x < box.z && point.y < box.w) {
      return i;
    }
  }
  return -1;
}

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < points.length()) {
    matches[i] = find(points[i]);
  }
}
