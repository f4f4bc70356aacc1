// Gives each anchor of a YOLO head its corners, its best score and that score's class. The head has
// a row for each of x, y, width, height and the classes, and a column for each anchor.
#version 450

layout(local_size_x = 64) in;

struct Detection {
  float left, top, right, bottom, score, label;
};

layout(binding = 0) readonly buffer Head { float head[]; };
layout(binding = 1) writeonly buffer Detections { Detection detections[]; };
layout(push_constant) uniform Parameters {
  int anchors;
  int classes;
};

float cell(int row) {
  return head[row * anchors + gl_GlobalInvocationID.x];
}

void main() {
  if (gl_GlobalInvocationID.x >= anchors) {
    return;
  }
  float best = cell(4);
  int label = 0;
  for (int candidate = 1; candidate < classes; ++candidate) {
    float score = cell(4 + candidate);
    if (score > best) {
      best = score;
      label = candidate;
    }
  }
  vec2 center = vec2(cell(0), cell(1));
  vec2 low = center - 0.5 * vec2(cell(2), cell(3));
  vec2 high = center + 0.5 * vec2(cell(2), cell(3));
  detections[gl_GlobalInvocationID.x] = Detection(low.x, low.y, high.x, high.y, best, label);
}
