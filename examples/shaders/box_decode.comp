// Turns a detector's raw head, 4 + classes rows of one number for each anchor, into boxes.
#version 450

layout(local_size_x = 64) in;
layout(constant_id = 0) const uint classes = 80;

struct Detection {
  vec4 box;
  float score;
  int label;
};

layout(binding = 0) readonly buffer Head { float head[]; };
layout(binding = 1) readonly buffer Anchors { vec4 anchors[]; };
layout(binding = 2) writeonly buffer Detections { Detection detections[]; };
layout(push_constant) uniform Parameters { float threshold; };

void main() {
  uint anchor = gl_GlobalInvocationID.x;
  uint count = anchors.length();
  if (anchor >= count) {
    return;
  }
  float best = head[4 * count + anchor];
  int label = 0;
  for (uint candidate = 1; candidate < classes; ++candidate) {
    float logit = head[(4 + candidate) * count + anchor];
    if (logit > best) {
      best = logit;
      label = int(candidate);
    }
  }
  float score = 1.0 / (1.0 + exp(-best));
  if (score < threshold) {
    detections[anchor] = Detection(vec4(0), 0.0, -1);
    return;
  }
  vec4 prior = anchors[anchor];
  vec2 center = prior.xy + 0.1 * vec2(head[anchor], head[count + anchor]) * prior.zw;
  vec2 extent = prior.zw * exp(0.2 * vec2(head[2 * count + anchor], head[3 * count + anchor]));
  vec4 box = clamp(vec4(center - 0.5 * extent, center + 0.5 * extent), 0.0, 1.0);
  detections[anchor] = Detection(box, score, label);
}
